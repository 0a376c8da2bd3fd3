/** Why a request failed, as finely as the workflows need to know. */
export type Reason =
  | 'profile'
  | 'propagation'
  | 'not-found'
  | 'throttled'
  | 'busy'
  | 'tags-refused'
  | 'nothing-to-tag'
  | 'group-exists'
  | 'image-unavailable'
  | 'has-profile'
  | 'not-running'
  | 'capacity'
  | 'quota'
  | 'denied'
  | 'no-answer'
  | 'not-delivered'
  | 'stale-signature'
  | 'other';

export type Rule = [reason: Reason, code: RegExp, message?: RegExp];

/** Codes that say nothing by themselves. A scaling activity has no code at all. */
const VAGUE = /^(InvalidParameter\w*|InvalidQueryParameter|ValidationError|InvalidFleetConfig\w*|Error|)$/;
const TAG_REFUSAL = new RegExp(`${VAGUE.source}|^Unsupported|^UnknownParameter$`);

/** Auto Scaling relays EC2's refusal of a template inside these words. */
export const RELAYED = /^You must use a valid fully-formed launch template\. ?| ?Launching EC2 instance failed\.$/g;

/** The refusals of a signature that the SDK mends by correcting its clock or fetching new credentials. */
export const SIGNATURE = /^(AuthFailure|ExpiredToken|InvalidSignature|SignatureDoesNot|Request(Expired|InThe|TimeToo))/;

/**
 * What EC2, Auto Scaling, IAM and the network say to our functions. The first rule whose code and message both match
 * wins. A source is a comment here, since every bundle carries this table; test/data has the full texts.
 */
export const LAUNCH_RULES: Rule[] = [
  // The SDK's own list of throttles, in @smithy/core/retry. The rest of it is under 'busy'.
  ['throttled', /^(RequestLimitExceeded|(Request|EC2)?Throttl(ing|ed)(Exception)?|TooManyRequestsException|429)$/],
  ['throttled', VAGUE, /^(Request limit|Rate) exceeded/i],

  // aws/aws-sdk-js-v3#5253, keikoproj/instance-manager#144, hashicorp/terraform#2660
  ['profile', VAGUE, /Value \((?<profile>[^()]*)\) for parameter \S+ is invalid\. Invalid IAM Instance Profile/i],
  ['profile', VAGUE, /^Invalid ?IAM ?Instance ?Profile(: (?<profile>\S+?)\.?( |$))?/i],
  ['profile', VAGUE, /(Instance Profile ["']?(?<profile>[^\s"']+)["']? )?has no associated IAM Roles/i],
  // terraform-aws-modules/terraform-aws-autoscaling, pelias-deprecated/kubernetes#32, aws/aws-cdk#1212
  ['propagation', VAGUE, /Service.Linked Role.{0,300} (does not exist|is not yet available)/i],
  ['propagation', VAGUE, /^Access denied when attempting to assume role \S+\/aws-service-role\//i],
  ['propagation', VAGUE, /^Unable to publish test message to notification target/i],
  // How a group's first activity reports a profile that is too new: RaJiska/terraform-aws-fck-nat#85
  ['propagation', /^(Error|)$/, /^Authentication Failure\.?$/i],
  // hashicorp/terraform#1105, hashicorp/terraform-provider-aws#36710
  ['propagation', /^/, /already exists and is pending delete/i],
  ['group-exists', /^AlreadyExists(Fault)?$/],

  // kubernetes-sigs/cluster-api-provider-aws#5594, aws/aws-cli#2865, hashicorp/terraform#14049
  ['nothing-to-tag', TAG_REFUSAL, /cannot specify tags for (?<type>[\w -]+?)s? if there (are|is) no/i],
  ['tags-refused', TAG_REFUSAL, /'(?<type>[\w-]+)' is not a valid taggable resource type/i],
  [
    'tags-refused',
    TAG_REFUSAL,
    /\btag(s|ging)? (during|on|at) (instance |resource )?(launch|creat\w+) (is|are) not supported|parameter TagSpecifications?\S* is not (recognized|supported)/i,
  ],

  // hashicorp/packer#12162
  ['image-unavailable', /^InvalidAMIID\.Unavailable$/],
  // The code says "not found", but the security group is in another VPC.
  ['other', /^InvalidGroup\.NotFound$/, /belong to different networks/i],
  // hashicorp/packer#1322, hashicorp/terraform#504, eksctl-io/eksctl#7786, ansible/autoscaling-blog#8
  ['not-found', /\.(Version)?NotFound(Exception)?$|^InvalidPlacementGroup\.Unknown$|^NoSuchEntity/],
  [
    'not-found',
    VAGUE,
    /\b(group|AutoScalingGroup|subnet|key ?pair|(network ?)?interface|image|launch ?(template|configuration)|instance ID|volume)s?\b.{0,400} (do(es)? not exist|not found|is unknown)/i,
  ],
  [
    'not-found',
    VAGUE,
    /^Could not find the specified version|^Provided (Load Balancers|Target Groups|Traffic Sources) may not be valid/i,
  ],

  // A shortage comes as a 500, but it is a definite refusal: aws/aws-parallelcluster-node#603, kubernetes/autoscaler#3241
  ['capacity', /^(Server\.)?Insufficient\w*Capacity|^UnfulfillableCapacity$/],
  [
    'capacity',
    VAGUE,
    /not have sufficient .{0,80}capacity|no Spot capacity|Insufficient ?\w*capacity|UnfulfillableCapacity/i,
  ],
  // The SDK names IAM's quota error like a throttle, LimitExceededException.
  ['quota', /^LimitExceeded/, /quota/i],
  // The first two come as 500s, but the Auto Scaling API reference describes them as refusals that pass.
  [
    'busy',
    /^(ServiceLinkedRoleFailure|ResourceContention|ConcurrentTagAccess|BandwidthLimitExceeded|LimitExceededException|PriorRequestNotComplete|ProvisionedThroughputExceeded|SlowDown|TransactionInProgress|retryable-throttle)/,
  ],
  // hashicorp/terraform-provider-aws#12533
  ['busy', /^IncorrectState$/, /InstanceIdentityProfileNotFound/],
  // aws-samples/aws-cloud9-bootstrapping-example#5, Enterprise-CMCS/eAPD#2304
  ['has-profile', /^IncorrectState$/, /existing association/i],
  ['not-running', /^IncorrectInstanceState$/],
  // kubernetes/kops#16475
  ['denied', /^(Client\.)?(Unauthorized|AccessDenied|AuthFailure)/],

  // Node's codes, and the SDK's list of transient errors in @smithy/core/retry.
  ['not-delivered', /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|connect)$/],
  ['no-answer', /^(E[A-Z]+|HPE_\w+|UND_ERR\w*|ERR_(STREAM|HTTP2|SOCKET|SSL)\w*)$/],
  ['no-answer', /^(TimeoutError|RequestTimeout\w*|Internal(Error|Failure)|[25]\d\d|408|retryable)$/],
  ['no-answer', /^TypeError$/, /fetch|network|offline|^Load failed/i],
];

/** Reasons that change nothing about a retry, and only inform the caller of `classifyError`. */
export const INFORMING_RULES: Rule[] = [
  // EC2's list of error codes, and the texts of scaling activities.
  ['quota', /(Limit|Quota|Count)Exceeded/],
  ['quota', VAGUE, /quota allows|vCPU limit|LimitExceeded/i],
  ['denied', VAGUE, /not authorized/i],
];
