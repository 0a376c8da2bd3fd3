// The races that the plugin knows by their text, since no write of its own may show them. The first match decides.
import type { Reason } from './launch.js';
import { codeOf, wordingOf } from './thrown.js';

export interface KnownRace {
  /** The name of the service's client. */
  service: string;
  code: RegExp;
  message?: RegExp;
  /** What the launch rules make of the error, where they hold its wording. */
  reasons?: Reason[];
  /** Only where the same text means something else in another operation. */
  operation?: RegExp;
  /**
   * - `short`: a new role or policy and a wrong one get this same text.
   * - `long`: the text itself says that it will pass.
   * - `never`: a mistake that reads like a race.
   * - `after`: only after this write to a thing that the request names. It matches the operation and its input's fields.
   *   With `isTeardown`, the write may be to anything.
   */
  wait: 'short' | 'long' | 'never' | { after: RegExp; isTeardown?: boolean };
}

const row =
  (wait: KnownRace['wait']) =>
  (service: string, code: RegExp, message?: RegExp, operation?: RegExp): KnownRace => ({
    service,
    code,
    message,
    operation,
    wait,
  });
const [short, long, never] = [row('short'), row('long'), row('never')];
const after = (write: RegExp, isTeardown?: boolean): typeof short => row({ after: write, isTeardown });

// prettier-ignore
export const KNOWN_RACES: KnownRace[] = [
  // tmobile/jazz-installer#597
  short('APIGateway', /^BadRequest/, /role ARN does not have required permissions|could not successfully write to CloudWatch Logs/i),
  ...['AutoScaling', 'EC2'].flatMap((service): KnownRace[] => [
    { service, code: /^/, reasons: ['profile', 'propagation', 'contention'], wait: 'long' },
    // The code says "not found", but the security group is in another VPC.
    never(service, /^InvalidGroup\.NotFound$/, /belong to different networks/i),
  ]),
  // awslabs/aws-sam-codepipeline-cd#22
  short('CloudFormation', /^ValidationError$/, /is invalid or cannot be assumed/i),
  // Miserlou/Zappa#381
  ...['CloudWatchEvents', 'EventBridge'].map((service) => short(service, /^Validation/, /cannot be assumed by principal/i)),
  // ClaudioWaldvogel/cloudwatch-loki-shipper#6
  short('CloudWatchLogs', /^InvalidParameter/, /Could not deliver test message|Could not execute the lambda function/i),
  // The user guide's troubleshooting page, and amazon-archives/deploy-manage-microservices-on-ecs-and-fargate#2
  short('CodeBuild', /^InvalidInput/, /^(CodeBuild is )?not authorized to perform/i),
  never('CodeBuild', /^InvalidInput/, /^Invalid service role\.?$/i),
  // aws/aws-sdk-ruby#772
  short('CodeDeploy', /^InvalidRole/, /\bassume (the )?role/i),
  // This is how EC2 says that one of those still has the address: eformat/sno-for-100#5
  after(/^Delete(NatGateway|LoadBalancer) /, true)('EC2', /^AuthFailure$/, /permission to access the specified resource/i, /^(Release|Disassociate)Address$/),
  // hashicorp/terraform-provider-aws#39064
  short('ECR', /^InvalidParameter/, /Principal not found/i),
  // hashicorp/terraform-provider-aws#15452, umotif-public/terraform-aws-ecs-fargate#43
  short('ECS', /^(InvalidParameter|Client)/, /unable to assume|role being passed has the proper permissions|Caught ServiceAccessDeniedException/i),
  short('ECS', /^InvalidParameter/, /does not have an associated load balancer/i),
  // aws/aws-k8s-tester#232, eksctl-io/eksctl#3290
  short('EKS', /^InvalidParameter/, /could not be assumed|invalid principal|role\b.{0,200} does not exist|Misconfigured PodExecutionRole/i),
  never('EKS', /^InvalidParameter/, /^Following required service principals/i),
  // The tests of go-to-k/cdkd
  short('EMR', /^Validation/, /Invalid Instance ?Profile|Failed to authorize instance profile/i),
  short('Firehose', /^InvalidArgument/, /unable to assume|role\b.{0,200} is not authorized to/i),
  // hashicorp/terraform-provider-aws#30371
  short('Glue', /^InvalidInput/, /unable to assume|should be given assume role permissions|verify role's TrustPolicy/i),
  // A mistyped service, or a statement with no principal, gets the same opening words: opstrace/opstrace#88
  short('IAM', /^MalformedPolicyDocument/, /Invalid principal in policy(\.?$|.{0,1000}\barn:)/i),
  // Here "not found" means that the policy is not attached.
  never('IAM', /^NoSuchEntity/, /^Policy /, /^Detach/),
  // awslabs/minimum-viable-dataspace-on-aws#5
  short('KMS', /^(MalformedPolicyDocument|InvalidArn)/, /invalid principals?|does not refer to a valid principal/i),
  // These name no role, and another process may have made it. LinusU/scandium#31, hashicorp/terraform#10577
  short('Lambda', /^InvalidParameterValue/, /cannot be assumed by Lambda|role\b.{0,40} does not have permissions?|ensure the role can perform/i),
  short('Lambda', /^InvalidParameterValue/, /does not refer to a valid principal|provided principal was invalid/i),
  short('Lambda', /^(AccessDenied|InvalidParameterValue)/, /make sure your function execution role ha(ve|s) permission/i),
  // On Invoke: blinkist/terraform-aws-airship-ecs-service#60
  after(/^CreateFunction |^UpdateFunctionConfiguration .*\bRole\b/)('Lambda', /^AccessDenied/, /cannot be assumed by Lambda/i),
  // In a VPC this can take longer than an inferred wait. The code is also "already exists". claudiajs/claudia#226
  long('Lambda', /^ResourceConflict/, /\bin progress\b|concurrent (update|request|operation)|state: '?(Pending|Creating)/i),
  // The tests of go-to-k/cdkd
  long('Lambda', /^ResourceInUse/, /event source mapping because it is in use/i),
  // claranet/terraform-aws-aurora#23
  short('RDS', /^InvalidParameter(Value|Combination)/, /IAM role ARN value is invalid or does not include the required permissions/i),
  // aws/aws-sdk-java-v2#1946, pulumi/pulumi-aws#1895
  short('S3', /^MalformedPolicy$/, /Invalid principal in policy/i),
  short('S3', /^InvalidArgument$/, /Unable to validate the following destination/i),
  // A bucket's settings spread slowly: hashicorp/terraform-provider-aws#31363, aws/aws-sdk-ruby#1919
  after(/^(Put|Delete)PublicAccessBlock /)('S3', /^AccessDenied$/, /^Access Denied|BlockPublic/i, /^PutBucket(Policy|Acl)$/),
  after(/^PutBucketVersioning /)('S3', /^Invalid(Request|BucketState)$/, /Versioning must be 'Enabled'|must have versioning enabled/i),
  // The API reference: the restore that the caller asks for is running, and takes hours.
  never('S3', /^RestoreAlreadyInProgress$/),
  // aws/aws-sdk-js-v3#6494
  short('Scheduler', /^Validation/, /must allow .{0,40} to assume the role/i),
  // A denial of the caller has this code too, and starts with "User:". go-to-k/cdkd#950
  short('SFN', /^AccessDenied/, /^(?!User:).*authorized to (assume the provided role|access the Log Destination|create managed-rule)/i),
  // go-to-k/cdkd#839
  short('SNS', /^InvalidParameter/, /PrincipalNotFound|is not a valid role to allow SNS/i),
  // hashicorp/terraform-provider-aws#3113, go-to-k/cdkd#839
  long('SQS', /QueueDeletedRecently$/),
  short('SQS', /^InvalidAttributeValue$/, /Invalid value for the parameter Policy\b/i),
  // hashicorp/terraform-provider-aws#27952, boto/boto3#2701
  short('SSM', /^Validation/, /Nonexistent role|Not existing role|missing ssm service principal/i),
  after(/^SendCommand /)('SSM', /^InvocationDoesNotExist$/),
];

export function knownRace(service: string, operation: string, error: unknown, reason: Reason): KnownRace | undefined {
  const [code, message] = [codeOf(error), wordingOf(error)];
  return KNOWN_RACES.find(
    (race) =>
      race.service === service &&
      race.code.test(code) &&
      ![race.message?.test(message), race.operation?.test(operation), race.reasons?.includes(reason)].includes(false),
  );
}
