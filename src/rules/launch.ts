// The errors of EC2, Auto Scaling, IAM and the network, for the functions and `classifyError`.
import { codeOf, messageOf } from './thrown.js';

/** Why a request failed, as finely as the workflows need to know. */
export type Reason =
  | 'profile'
  | 'propagation'
  | 'not-found'
  | 'throttled'
  /** A refusal under load that is no plain throttle. It is retried for a limited time. */
  | 'contention'
  | 'tags-refused'
  | 'nothing-to-tag'
  | 'group-exists'
  | 'refresh-running'
  | 'image-unavailable'
  | 'has-profile'
  | 'not-running'
  | 'capacity'
  /** This subnet, zone or region cannot take the launch, and another may. */
  | 'not-here'
  | 'spot-price'
  | 'quota'
  | 'denied'
  /** A 4xx that the SDK's model marks as worth another try. */
  | 'retryable'
  | 'no-answer'
  | 'not-delivered'
  | 'stale-signature'
  | 'other';

/** One of AWS's texts, and what it means. Its source is a comment, since bundles carry the rules. */
export interface Rule {
  reason: Reason;
  code: RegExp;
  message?: RegExp;
}

/** Codes that say nothing by themselves. A scaling activity has no code at all. */
const VAGUE = /^(InvalidParameter\w*|InvalidQueryParameter|ValidationError|InvalidFleetConfig\w*|Error|)$/;
const PROFILE = new RegExp(`${VAGUE.source}|^(InvalidSpotFleetRequestConfig|IncorrectState)$`);
const UNSUPPORTED = new RegExp(`${VAGUE.source}|^Unsupported|^UnknownParameter$`);

const EC2: Rule[] = [
  // aws/aws-sdk-js-v3#5253, keikoproj/instance-manager#144, hashicorp/terraform#2660
  {
    reason: 'profile',
    code: PROFILE,
    message:
      /(Value \((?<profile>[^()]*)\) for parameter \S+ is invalid\. )?Invalid ?IAM ?Instance ?Profile(: (?<alone>\S+?)\.?( |$))?/i,
  },
  {
    reason: 'profile',
    code: PROFILE,
    message: /(Instance Profile ["']?(?<profile>[^\s"']+)["']? )?has no associated IAM Roles/i,
  },

  // kubernetes-sigs/cluster-api-provider-aws#5594, aws/aws-cli#2865, hashicorp/terraform#14049
  {
    reason: 'nothing-to-tag',
    code: UNSUPPORTED,
    message: /cannot specify tags for (?<type>[\w -]+?)s? if there (are|is) no/i,
  },
  { reason: 'tags-refused', code: UNSUPPORTED, message: /'(?<type>[\w-]+)' is not a valid taggable resource type/i },
  {
    reason: 'tags-refused',
    code: UNSUPPORTED,
    message:
      /\btag(s|ging)? (during|on|at) (instance |resource )?(launch|creat\w+) (is|are) not supported|parameter TagSpecifications?\S* is not (recognized|supported)/i,
  },

  // hashicorp/packer#12162
  { reason: 'image-unavailable', code: /^InvalidAMIID\.Unavailable$/ },
  // The code says "not found", but the security group is in another VPC.
  { reason: 'other', code: /^InvalidGroup\.NotFound$/, message: /belong to different networks/i },
  // hashicorp/packer#1322, hashicorp/terraform#504, eksctl-io/eksctl#7786
  { reason: 'not-found', code: /\.(Version)?NotFound(Exception)?$|^InvalidPlacementGroup\.Unknown$/ },
  {
    reason: 'not-found',
    code: VAGUE,
    message:
      /\b(group|AutoScalingGroup|subnet|key ?pair|(network ?)?interface|image|launch ?(template|configuration)|instance ID|volume)s?\b.{0,400} (do(es)? not exist|not found|is unknown)|^Could not find the specified version/i,
  },

  // A shortage comes as a 500, but it is a definite refusal: aws/aws-parallelcluster-node#603, kubernetes/autoscaler#3241
  { reason: 'capacity', code: /^(Server\.)?Insufficient\w*Capacity|^UnfulfillableCapacity$/ },
  {
    reason: 'capacity',
    code: VAGUE,
    message: /not have sufficient .{0,80}capacity|no Spot capacity|Insufficient ?\w*capacity|UnfulfillableCapacity/i,
  },
  { reason: 'capacity', code: /^ReservationCapacityExceeded$/ },
  // Not in a scaling activity, which has no code: these name no zone, so a group could not tell whether it has a better one.
  {
    reason: 'not-here',
    code: /^Unsupported$/,
    message: /^The requested (configuration is currently not supported|Availability Zone is currently constrained)/i,
  },
  // fedora-copr/copr#3279, aws/karpenter-provider-aws#404, and EC2's list of error codes
  {
    reason: 'not-here',
    code: UNSUPPORTED,
    message: /instance type .{0,80}is not supported in (your|the) requested Availability Zone/i,
  },
  { reason: 'not-here', code: /^InsufficientFreeAddressesInSubnet$/ },
  {
    reason: 'not-here',
    code: VAGUE,
    message: /not enough free addresses in subnet|InsufficientFreeAddressesInSubnet/i,
  },
  // juju/juju's EC2 provider, hashicorp/terraform-provider-aws#18654, UA-TECH-POWER/DDoS_terraform_aws#5
  { reason: 'not-here', code: /^InvalidInput$/, message: /^No default subnet for availability zone/i },
  { reason: 'not-here', code: /^(VolumeTypeNotAvailableIn(Region|Zone)|PendingVerification)$/ },
  { reason: 'spot-price', code: /^SpotMaxPriceTooLow$/ },

  // EC2's list of error codes, and hashicorp/terraform-provider-aws#12533
  { reason: 'contention', code: /^ConcurrentTagAccess/ },
  { reason: 'contention', code: /^IncorrectState$/, message: /InstanceIdentityProfileNotFound/ },
  // aws-samples/aws-cloud9-bootstrapping-example#5, Enterprise-CMCS/eAPD#2304
  { reason: 'has-profile', code: /^IncorrectState$/, message: /existing association/i },
  { reason: 'not-running', code: /^IncorrectInstanceState$/ },
];

/** Auto Scaling relays EC2's refusal of a template inside these words. */
export const RELAYED = /^You must use a valid fully-formed launch template\. ?| ?Launching EC2 instance failed\.$/g;

const AUTO_SCALING: Rule[] = [
  // terraform-aws-modules/terraform-aws-autoscaling, pelias-deprecated/kubernetes#32, aws/aws-cdk#1212
  { reason: 'propagation', code: VAGUE, message: /Service.Linked Role.{0,300} (does not exist|is not yet available)/i },
  {
    reason: 'propagation',
    code: VAGUE,
    message: /^Access denied when attempting to assume role \S+\/aws-service-role\//i,
  },
  { reason: 'propagation', code: VAGUE, message: /^Unable to publish test message to notification target/i },
  // How a group's first activity reports a profile or a service-linked role that is too new: RaJiska/terraform-aws-fck-nat#85
  {
    reason: 'propagation',
    code: /^(Error|)$/,
    message: /^Authentication Failure\.?$|^AWS was not able to validate the provided access credentials/i,
  },
  // hashicorp/terraform#1105, hashicorp/terraform-provider-aws#36710
  { reason: 'propagation', code: /^/, message: /already exists and is pending delete/i },
  { reason: 'group-exists', code: /^AlreadyExists(Fault)?$/ },
  { reason: 'refresh-running', code: /^InstanceRefreshInProgress(Fault)?$/ },
  // ansible/autoscaling-blog#8
  {
    reason: 'not-found',
    code: VAGUE,
    message: /^Provided (Load Balancers|Target Groups|Traffic Sources) may not be valid/i,
  },
  // These come as 500s, but the API reference describes them as refusals that pass.
  { reason: 'contention', code: /^(ServiceLinkedRoleFailure|ResourceContention)/ },
];

const IAM: Rule[] = [
  { reason: 'not-found', code: /^NoSuchEntity/ },
  // The SDK names IAM's quota error like a throttle, LimitExceededException.
  { reason: 'quota', code: /^LimitExceeded/, message: /quota/i },
];

/** The refusals of a signature that the SDK mends by correcting its clock or fetching new credentials. */
export const SIGNATURE = /^(AuthFailure|ExpiredToken|InvalidSignature|SignatureDoesNot|Request(Expired|InThe|TimeToo))/;

/** The SDK's own list of throttles, in @smithy/core/retry. The rest of it is under 'contention'. */
const THROTTLES: Rule[] = [
  {
    reason: 'throttled',
    code: /^(RequestLimitExceeded|(Request|EC2)?Throttl(ing|ed)(Exception)?|TooManyRequestsException|429)$/,
  },
  { reason: 'throttled', code: VAGUE, message: /^(Request limit|Rate) exceeded/i },
];

/** What any service, or the network, may say. */
const COMMON: Rule[] = [
  {
    reason: 'contention',
    code: /^(BandwidthLimitExceeded|LimitExceededException|PriorRequestNotComplete|ProvisionedThroughputExceeded|SlowDown|TransactionInProgress|retryable-throttle)/,
  },
  // kubernetes/kops#16475
  { reason: 'denied', code: /^(Client\.)?(Unauthorized|AccessDenied|AuthFailure)/ },
  // Node's codes, and the SDK's list of transient errors in @smithy/core/retry.
  { reason: 'not-delivered', code: /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|connect)$/ },
  // Node's codes for a certificate that it refuses, which is before it sends anything.
  { reason: 'not-delivered', code: /^(?!ERR_SSL)([A-Z_]+_)?(CERT|CRL)(_|$)/ },
  {
    reason: 'not-delivered',
    code: /^(UNABLE_TO_(VERIFY_LEAF|DECODE_ISSUER)_\w+|INVALID_(CA|PURPOSE)|PATH_LENGTH_EXCEEDED|HOSTNAME_MISMATCH)$/,
  },
  { reason: 'no-answer', code: /^(E[A-Z]+|HPE_\w+|UND_ERR\w*|ERR_(STREAM|HTTP2|SOCKET|SSL)\w*)$/ },
  { reason: 'no-answer', code: /^(TimeoutError|RequestTimeout\w*|Internal(Error|Failure)|[25]\d\d|408)$/ },
  { reason: 'retryable', code: /^retryable$/ },
  { reason: 'no-answer', code: /^TypeError$/, message: /fetch|network|offline|^Load failed/i },
];

/** For an error of any code, where one such as ENOENT must not pass for the network's. */
export const isNetworkError = (error: unknown): boolean =>
  /^(ECONN\w+|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|EPIPE|E(HOST|NET)(UNREACH|DOWN))$/.test(codeOf(error)) ||
  messageOf(error) === 'fetch failed';

/** Reasons that prove nothing about a request and change no retry. They only inform `classifyError`. */
export const INFORMING: Rule[] = [
  // EC2's list of error codes, and the texts of scaling activities.
  { reason: 'quota', code: /(Limit|Quota|Count)Exceeded/ },
  { reason: 'quota', code: VAGUE, message: /quota allows|vCPU limit|LimitExceeded/i },
  { reason: 'denied', code: VAGUE, message: /not authorized/i },
];

/** An error does not name its service, so it is read by the rules of all three. The first that matches decides. */
export const RULES: Rule[] = [...THROTTLES, ...AUTO_SCALING, ...EC2, ...IAM, ...COMMON];
