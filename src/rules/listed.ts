// The listed rules: the refusals that the plugin knows by their text. The first match decides. Each has a row, with its
// source, in test/decisions.
import type { Reason } from './launch.js';
import { codeOf, wordingOf } from './thrown.js';

/** Tests of an input's fields, by paths such as `A.B`. Any item of a list will do. A field that is not set passes none. */
export type Fields = Record<string, RegExp>;

/** A successful call such as `'EKS.CreateAccessEntry'`, of any service, with these fields if there are any. */
export type ListedWrite = [call: string, fields?: Fields];

export interface ListedRule {
  /** The name of the service's client or package. Case and punctuation do not matter. */
  service: string;
  code: RegExp;
  message?: RegExp | undefined;
  /** What the launch rules make of the error, where they hold its wording. */
  reasons?: Reason[];
  /** These two are only for a text that means something else in another request. */
  operation?: RegExp | undefined;
  request?: Fields;
  /**
   * - `short`: a new role or policy and a wrong one get this same text.
   * - `long`: the text itself says that it will pass.
   * - `never`: a mistake that reads like a race.
   * - `after`: a race after one of `writes` to the same thing.
   * - `teardown`: the same, with the teardown's time. The write counts unless it named another thing.
   * - `job`: the job that the request would start is running, so a repeat would run it again. It is a race only after one
   *   of `writes` has stopped that job, whatever the inference says.
   */
  wait: 'short' | 'long' | 'never' | 'after' | 'teardown' | 'job';
  writes?: ListedWrite[];
  /** The fields of the request, at any depth, that name the thing. The write's input or output must have their values. */
  sharing?: string[];
  /** One of these to the same thing, after the write, takes that back. */
  undoneBy?: ListedWrite[];
  /** The request is not made from a read, so it cannot be stale, and may wait behind anyone's change. */
  waitsForOthers?: boolean;
  /** Its own default time, where a source shows that the usual one is too short. */
  ms?: number;
}

const row =
  (wait: ListedRule['wait']) =>
  (service: string, code: RegExp, message?: RegExp, operation?: RegExp, more?: Partial<ListedRule>): ListedRule => ({
    service,
    code,
    message,
    operation,
    wait,
    ...more,
  });
const [short, long, never] = [row('short'), row('long'), row('never')];
const job = (service: string, code: RegExp, operation: RegExp, more?: Partial<ListedRule>): ListedRule =>
  row('job')(service, code, undefined, operation, { writes: [], ...more });

const [ZERO, MORE] = [/^0$/, /^[1-9]/];
const OWNERSHIP = 'OwnershipControls.Rules.ObjectOwnership';

// prettier-ignore
export const LISTED_RULES: ListedRule[] = [
  // The API reference
  job('ACMPCA', /^RequestInProgress/, /^(CreateCertificateAuthorityAuditReport|RevokeCertificate)$/),
  // tmobile/jazz-installer#597
  short('APIGateway', /^BadRequest/, /role ARN does not have required permissions|could not successfully write to CloudWatch Logs/i),
  ...['AutoScaling', 'EC2'].flatMap((service): ListedRule[] => [
    { service, code: /^/, reasons: ['profile', 'propagation', 'contention'], wait: 'long' },
    // The code says "not found", but the security group is in another VPC.
    never(service, /^InvalidGroup\.NotFound$/, /belong to different networks/i),
  ]),
  // The API reference
  job('AutoScaling', /^InstanceRefreshInProgress/, /^StartInstanceRefresh$/, {
    writes: [['AutoScaling.CancelInstanceRefresh'], ['AutoScaling.RollbackInstanceRefresh']], sharing: ['AutoScalingGroupName'],
    undoneBy: [['AutoScaling.StartInstanceRefresh']] }),
  job('AutoScaling', /^ScalingActivityInProgress/, /^ExecutePolicy$/),
  // The request itself asks to be refused during a cooldown. The API reference
  never('AutoScaling', /^ScalingActivityInProgress/, undefined, /^SetDesiredCapacity$/, { request: { HonorCooldown: /^true$/ } }),
  // Instances drain from a target group for 300 s by default. The user guide, and the teardown in awsdocs/aws-doc-sdk-examples
  { service: 'AutoScaling', code: /^(ScalingActivityInProgress|ResourceInUse)/, operation: /^DeleteAutoScalingGroup$/, wait: 'teardown', ms: 600_000,
    writes: [
      ['AutoScaling.UpdateAutoScalingGroup', { DesiredCapacity: ZERO }], ['AutoScaling.UpdateAutoScalingGroup', { MaxSize: ZERO }],
      ['AutoScaling.SetDesiredCapacity', { DesiredCapacity: ZERO }],
      ['AutoScaling.TerminateInstanceInAutoScalingGroup', { ShouldDecrementDesiredCapacity: /^true$/ }],
    ],
    sharing: ['AutoScalingGroupName'],
    undoneBy: [
      ['AutoScaling.UpdateAutoScalingGroup', { DesiredCapacity: MORE }], ['AutoScaling.UpdateAutoScalingGroup', { MinSize: MORE }],
      ['AutoScaling.SetDesiredCapacity', { DesiredCapacity: MORE }],
    ] },
  // hashicorp/terraform-provider-aws#2322
  { service: 'Batch', code: /^Client/, message: /found existing JobQueue relationship/i, wait: 'teardown', writes: [['Batch.DeleteJobQueue']] },
  // A recording in LocalStack's tests. The words that follow may be "resource dependencies".
  never('CloudFormation', /^ValidationError$/, /^Template format error/i),
  // Public code that skips a stack on this text
  job('CloudFormation', /^ValidationError$/, /^DetectStackDrift$/, { message: /^Drift detection is already in progress/i }),
  // awslabs/aws-sam-codepipeline-cd#22
  short('CloudFormation', /^ValidationError$/, /is invalid or cannot be assumed/i),
  // mdn/yari#6194
  { service: 'CloudFront', code: /^InvalidLambdaFunctionAssociation/, message: /must be in an Active state.{0,400} is Pending/i, wait: 'after',
    writes: [['Lambda.CreateFunction'], ['Lambda.UpdateFunctionCode'], ['Lambda.PublishVersion']], sharing: ['LambdaFunctionARN'] },
  // aws-solutions-library-samples/secure-media-delivery-at-the-edge-on-aws#37, which does not show the code
  { service: 'CloudFront', code: /^/, message: /KVS cannot be associated before the resource is provisioned/i, wait: 'after',
    writes: [['CloudFront.CreateKeyValueStore']], sharing: ['KeyValueStoreARN'] },
  // hashicorp/terraform-provider-aws#4698, hashicorp/terraform-provider-aws#9062
  { service: 'CloudFront', code: /^InvalidViewerCertificate/, wait: 'after', writes: [['IAM.UploadServerCertificate']], sharing: ['IAMCertificateId'] },
  // Miserlou/Zappa#381
  ...['CloudWatchEvents', 'EventBridge'].map((service) => short(service, /^Validation/, /cannot be assumed by principal/i)),
  // ClaudioWaldvogel/cloudwatch-loki-shipper#6
  short('CloudWatchLogs', /^InvalidParameter/, /Could not deliver test message|Could not execute the lambda function/i),
  // The user guide's troubleshooting page, and amazon-archives/deploy-manage-microservices-on-ecs-and-fargate#2
  short('CodeBuild', /^InvalidInput/, /^(CodeBuild is )?not authorized to perform/i),
  never('CodeBuild', /^InvalidInput/, /^Invalid service role\.?$/i),
  // aws/aws-sdk-ruby#772
  short('CodeDeploy', /^InvalidRole/, /\bassume (the )?role/i),
  // hashicorp/terraform#5599
  { service: 'CodeDeploy', code: /^InvalidTriggerConfig/, message: /^Topic ARN \S+ is not valid/i, wait: 'after',
    writes: [['SNS.CreateTopic']], sharing: ['triggerTargetArn'] },
  // The API reference
  job('DynamoDB', /^BackupInUse/, /^CreateBackup$/, { writes: [['DynamoDB.DeleteBackup']], sharing: ['TableName'], undoneBy: [['DynamoDB.CreateBackup']] }),
  // It took several minutes in aws/aws-cli#4845.
  { service: 'DynamoDB', code: /^Validation/, message: /^Cannot read from backfilling global secondary index/i, wait: 'after', ms: 600_000,
    writes: [['DynamoDB.UpdateTable', { GlobalSecondaryIndexUpdates: /./ }]], sharing: ['TableName', 'IndexName'] },
  // cortexproject/cortex#1369
  { service: 'DynamoDB', code: /^ResourceNotFound/, operation: /^TagResource$/, wait: 'after', writes: [['DynamoDB.CreateTable']], sharing: ['ResourceArn'] },
  // This is how EC2 says that one of those still has the address: eformat/sno-for-100#5
  { service: 'EC2', code: /^AuthFailure$/, message: /permission to access the specified resource/i, operation: /^(Release|Disassociate)Address$/, wait: 'teardown',
    writes: [['EC2.DeleteNatGateway'], ['ElasticLoadBalancingV2.DeleteLoadBalancer']] },
  // hashicorp/terraform-provider-aws#16433
  { service: 'EC2', code: /^InvalidParameterValue$/, message: /LaunchPlan instance type does not match/i, wait: 'after',
    writes: [['EC2.ModifyInstanceAttribute']], sharing: ['InstanceIds'] },
  // hashicorp/terraform-provider-aws#9592
  { service: 'EC2', code: /^InvalidSubnet\.Range$/, wait: 'after',
    writes: [['EC2.AssociateVpcCidrBlock']], sharing: ['VpcId'], undoneBy: [['EC2.DisassociateVpcCidrBlock']] },
  // hashicorp/terraform-provider-aws#39064
  short('ECR', /^InvalidParameter/, /Principal not found/i),
  // hashicorp/terraform-provider-aws#15452, umotif-public/terraform-aws-ecs-fargate#43
  short('ECS', /^(InvalidParameter|Client)/, /unable to assume|role being passed has the proper permissions|Caught ServiceAccessDeniedException/i),
  short('ECS', /^InvalidParameter/, /does not have an associated load balancer/i),
  // The API reference
  job('ECS', /^UpdateInProgress/, /^UpdateContainerAgent$/),
  // aws/aws-k8s-tester#232, eksctl-io/eksctl#3290
  short('EKS', /^InvalidParameter/, /could not be assumed|invalid principal|role\b.{0,200} does not exist|Misconfigured PodExecutionRole/i),
  never('EKS', /^InvalidParameter/, /^Following required service principals/i),
  // hashicorp/terraform-provider-aws#35728
  { service: 'EKS', code: /^ResourceNotFound/, message: /specified principalArn could not be found/i, wait: 'after',
    writes: [['EKS.CreateAccessEntry']], sharing: ['clusterName', 'principalArn'], undoneBy: [['EKS.DeleteAccessEntry']] },
  // The tests of go-to-k/cdkd
  short('EMR', /^Validation/, /Invalid Instance ?Profile|Failed to authorize instance profile/i),
  short('Firehose', /^InvalidArgument/, /unable to assume|role\b.{0,200} is not authorized to/i),
  // hashicorp/terraform-provider-aws#30371
  short('Glue', /^InvalidInput/, /unable to assume|should be given assume role permissions|verify role's TrustPolicy/i),
  // The crawler's role, key and security configuration were all new: hashicorp/terraform-provider-aws#50018
  short('Glue', /^InvalidInput/, /retrieve security config.{0,100}security token included in the request is invalid/i),
  // A mistyped service, or a statement with no principal, gets the same opening words: opstrace/opstrace#88
  short('IAM', /^MalformedPolicyDocument/, /Invalid principal in policy(\.?$|.{0,1000}\barn:)/i),
  // Here "not found" means that the policy is not attached.
  never('IAM', /^NoSuchEntity/, /^Policy /, /^Detach/),
  // awslabs/minimum-viable-dataspace-on-aws#5
  short('KMS', /^(MalformedPolicyDocument|InvalidArn)/, /invalid principals?|does not refer to a valid principal/i),
  // The API reference
  job('KMS', /^Conflict/, /^RotateKeyOnDemand$/),
  // A principal that is neither an ARN nor an account is a service, and none of those is new: Pocket/terraform-modules#1037
  never('Lambda', /^InvalidParameterValue/, /provided principal was invalid/i, undefined, { request: { Principal: /^(?!arn:|\d{12}$)/ } }),
  // These name no role, and another process may have made it. LinusU/scandium#31, hashicorp/terraform#10577
  short('Lambda', /^InvalidParameterValue/, /cannot be assumed by Lambda|role\b.{0,40} does not have permissions?|ensure the role can perform/i),
  short('Lambda', /^InvalidParameterValue/, /does not refer to a valid principal|provided principal was invalid/i),
  short('Lambda', /^(AccessDenied|InvalidParameterValue)/, /make sure your function execution role ha(ve|s) permission/i),
  // On Invoke: blinkist/terraform-aws-airship-ecs-service#60
  { service: 'Lambda', code: /^AccessDenied/, message: /cannot be assumed by Lambda/i, wait: 'after',
    writes: [['Lambda.CreateFunction'], ['Lambda.UpdateFunctionConfiguration', { Role: /./ }]], sharing: ['FunctionName'] },
  // claudiajs/claudia#226
  long('Lambda', /^ResourceConflict/, /\bin progress\b|concurrent (update|request|operation)/i, /^UpdateFunctionCode$/, { waitsForOthers: true }),
  // In a VPC this can take longer than an inferred wait. The code is also "already exists". claudiajs/claudia#226
  long('Lambda', /^ResourceConflict/, /\bin progress\b|concurrent (update|request|operation)|state: '?(Pending|Creating)/i),
  // aws/aws-cdk#8835
  long('Lambda', /^InvalidParameterValue/, /mount targets .{0,100}not all are in the available life cycle state yet/i),
  // The tests of go-to-k/cdkd
  long('Lambda', /^ResourceInUse/, /event source mapping because it is in use/i),
  // claranet/terraform-aws-aurora#23
  short('RDS', /^InvalidParameter(Value|Combination)/, /IAM role ARN value is invalid or does not include the required permissions/i),
  // aws/aws-sdk-java-v2#1946, pulumi/pulumi-aws#1895
  short('S3', /^MalformedPolicy$/, /Invalid principal in policy/i),
  short('S3', /^InvalidArgument$/, /Unable to validate the following destination/i),
  // A bucket's settings spread slowly: hashicorp/terraform-provider-aws#31363, aws/aws-sdk-ruby#1919
  { service: 'S3', code: /^AccessDenied$/, message: /^Access Denied|BlockPublic/i, operation: /^PutBucket(Policy|Acl)$/, wait: 'after',
    writes: [['S3.PutPublicAccessBlock'], ['S3.DeletePublicAccessBlock']], sharing: ['Bucket'] },
  { service: 'S3', code: /^Invalid(Request|BucketState)$/, message: /Versioning must be 'Enabled'|must have versioning enabled/i, wait: 'after',
    writes: [['S3.PutBucketVersioning']], sharing: ['Bucket'] },
  // A bucket whose owner is enforced has no ACLs, however long one waits. cloudposse/terraform-aws-s3-bucket#173
  { service: 'S3', code: /^AccessControlListNotSupported$/, wait: 'after', sharing: ['Bucket'],
    writes: [['S3.PutBucketOwnershipControls', { [OWNERSHIP]: /^(BucketOwnerPreferred|ObjectWriter)$/ }], ['S3.DeleteBucketOwnershipControls']],
    undoneBy: [['S3.PutBucketOwnershipControls', { [OWNERSHIP]: /^BucketOwnerEnforced$/ }]] },
  // The API reference
  job('S3', /^RestoreAlreadyInProgress$/, /^RestoreObject$/),
  // aws/aws-sdk-js-v3#6494
  short('Scheduler', /^Validation/, /must allow .{0,40} to assume the role/i),
  // A denial of the caller has this code too, and starts with "User:". go-to-k/cdkd#950
  short('SFN', /^AccessDenied/, /^(?!User:).*authorized to (assume the provided role|access the Log Destination|create managed-rule)/i),
  // go-to-k/cdkd#839
  short('SNS', /^InvalidParameter/, /PrincipalNotFound|is not a valid role to allow SNS/i),
  // hashicorp/terraform-provider-aws#3113, go-to-k/cdkd#839
  long('SQS', /QueueDeletedRecently$/),
  short('SQS', /^InvalidAttributeValue$/, /Invalid value for the parameter Policy\b/i),
  // The API reference. A late purge would delete the messages that were sent meanwhile.
  job('SQS', /PurgeQueueInProgress$/, /^PurgeQueue$/),
  // hashicorp/terraform-provider-aws#27952, boto/boto3#2701
  short('SSM', /^Validation/, /Nonexistent role|Not existing role|missing ssm service principal/i),
  { service: 'SSM', code: /^InvocationDoesNotExist$/, wait: 'after', writes: [['SSM.SendCommand']], sharing: ['CommandId'] },
  // Two minutes were too few in hashicorp/terraform-provider-aws#32103.
  long('WAFRegional', /^WAFUnavailableEntity/, undefined, undefined, { ms: 300_000 }),
];

function valuesAt(holder: unknown, [key, ...rest]: string[]): unknown[] {
  if (holder == null) return [];
  if (key === undefined) return [holder];
  const items: unknown[] = Array.isArray(holder) ? holder : [holder];
  return items.flatMap((item) => valuesAt((item as Record<string, unknown> | null)?.[key], rest));
}

export const hasFields = (input: object, fields: Fields = {}): boolean =>
  Object.entries(fields).every(([path, pattern]) =>
    valuesAt(input, path.split('.')).some((value) => pattern.test(String(value))),
  );

/** `waf-regional`, `WafRegional` and `WAFRegional` are one service. */
const plainly = (service: string): string => service.replace(/[^a-z\d]/gi, '').toLowerCase();
export const callKey = (service: string, operation: string): string => `${plainly(service)}.${operation}`;

const WRITES = LISTED_RULES.flatMap(({ writes = [], undoneBy = [] }) => [...writes, ...undoneBy]).map(
  (write) => [callKey(...(write[0].split('.') as [string, string])), write] as const,
);

/** The rules' writes that a call may be. */
export function listedWrites(service: string, operation: string): ListedWrite[] {
  const key = callKey(service, operation);
  return WRITES.filter(([one]) => one === key).map(([, write]) => write);
}

const rulesOf = (service: string): ListedRule[] =>
  LISTED_RULES.filter((rule) => plainly(rule.service) === plainly(service));

export const startsJob = (service: string, operation: string): boolean =>
  rulesOf(service).some((rule) => rule.wait === 'job' && rule.operation?.test(operation));

export function listedRuleFor(
  service: string,
  operation: string,
  input: object,
  error: unknown,
  reason: Reason,
): ListedRule | undefined {
  const [code, message] = [codeOf(error), wordingOf(error)];
  return rulesOf(service).find(
    (rule) =>
      rule.code.test(code) &&
      ![rule.message?.test(message), rule.operation?.test(operation), rule.reasons?.includes(reason)].includes(false) &&
      hasFields(input, rule.request),
  );
}
