import { AUTO_SCALING, EC2, RELAYED_FROM_EC2 } from './ec2.js';
import { IAM, KMS, STS } from './iam.js';
import { LAMBDA } from './lambda.js';
import { github, ids, type Race } from './rule.js';
import { S3, SQS } from './storage.js';

const CDKD =
  'go-to-k/cdkd/blob/8ee423595f271e46545e5290fec3fea09d243b2a/tests/unit/deployment/retryable-errors.test.ts';

/** Most services have one race: they check a role or a policy as they are given it. */
const newRole = (code: RegExp, message: RegExp, source: string, about = 'A new role or policy is refused'): Race => ({
  about,
  wait: 'a-minute',
  code,
  message,
  source: github(source),
});

const EVENTS = [newRole(/^Validation$/, /cannot be assumed by principal/i, 'Miserlou/Zappa/issues/381')];

/** The refusals that may pass, by the name of the service's client. The first rule that holds wins. */
export const RACES: Record<string, Race[]> = {
  APIGateway: [
    newRole(
      /^BadRequest$/,
      /role ARN does not have required permissions|could not successfully write to CloudWatch Logs/i,
      'tmobile/jazz-installer/pull/597',
    ),
  ],
  AutoScaling: [...AUTO_SCALING, ...RELAYED_FROM_EC2],
  CloudFormation: [
    newRole(/^ValidationError$/, /is invalid or cannot be assumed/i, 'awslabs/aws-sam-codepipeline-cd/issues/22'),
  ],
  CloudWatchEvents: EVENTS,
  CloudWatchLogs: [
    newRole(
      /^InvalidParameter$/,
      /Could not deliver test message|Could not execute the lambda function/i,
      'ClaudioWaldvogel/cloudwatch-loki-shipper/issues/6',
    ),
  ],
  CodeBuild: [
    newRole(
      /^InvalidInput$/,
      /^(CodeBuild is )?not authorized to perform/i,
      'awsdocs/aws-codebuild-user-guide/blob/main/doc_source/troubleshooting.md',
    ),
  ],
  CodeDeploy: [newRole(/^InvalidRole$/, /\bassume (the )?role/i, 'aws/aws-sdk-ruby/issues/772')],
  EC2: [...EC2, ...RELAYED_FROM_EC2],
  ECR: [newRole(/^InvalidParameter$/, /Principal not found/i, 'hashicorp/terraform-provider-aws/issues/39064')],
  ECS: [
    newRole(
      /^(InvalidParameter|Client)$/,
      /unable to assume|role being passed has the proper permissions|Caught ServiceAccessDeniedException/i,
      'hashicorp/terraform-provider-aws/issues/15452',
    ),
    newRole(
      /^InvalidParameter$/,
      /does not have an associated load balancer/i,
      'umotif-public/terraform-aws-ecs-fargate/issues/43',
      'A target group was only just given its load balancer',
    ),
  ],
  EKS: [
    newRole(
      /^InvalidParameter$/,
      /could not be assumed|invalid principal|role\b.{0,200} does not exist|Misconfigured PodExecutionRole/i,
      'aws/aws-k8s-tester/issues/232',
    ),
  ],
  EMR: [newRole(/^Validation$/, /Invalid Instance ?Profile|Failed to authorize instance profile/i, CDKD)],
  EventBridge: EVENTS,
  Firehose: [newRole(/^InvalidArgument$/, /unable to assume|role\b.{0,200} is not authorized to/i, CDKD)],
  Glue: [
    newRole(
      /^InvalidInput$/,
      /unable to assume|should be given assume role permissions|verify role's TrustPolicy/i,
      'hashicorp/terraform-provider-aws/issues/30371',
    ),
  ],
  IAM,
  KMS,
  Lambda: [...LAMBDA, ...RELAYED_FROM_EC2],
  RDS: [
    newRole(
      /^InvalidParameter(Value|Combination)$/,
      /IAM role ARN value is invalid or does not include the required permissions/i,
      'claranet/terraform-aws-aurora/pull/23',
    ),
  ],
  S3,
  Scheduler: [newRole(/^Validation$/, /must allow .{0,40} to assume the role/i, 'aws/aws-sdk-js-v3/issues/6494')],
  SFN: [
    newRole(
      /^AccessDenied$/,
      // A denial of the caller has this code too, and starts with "User:".
      /^(?!User:).*authorized to (assume the provided role|access the Log Destination|create managed-rule)/i,
      'go-to-k/cdkd/pull/950',
    ),
  ],
  SNS: [
    newRole(/^InvalidParameter$/, /PrincipalNotFound|is not a valid role to allow SNS/i, 'go-to-k/cdkd/issues/839'),
  ],
  SQS,
  SSM: [
    newRole(
      /^Validation$/,
      /Nonexistent role|Not existing role|missing ssm service principal/i,
      'hashicorp/terraform-provider-aws/issues/27952',
    ),
    {
      about: 'A new instance has not registered yet',
      wait: 'if-new',
      code: /^(InvalidInstanceId|TargetNotConnected)$/,
      subjects: [
        ids('i|mi'),
        { thing: 'id', at: 'input.InstanceIds' },
        { thing: 'id', at: 'input.InstanceId' },
        { thing: 'id', at: 'input.Target' },
      ],
      source: github('aws/aws-sdk-js-v3/issues/3676'),
    },
  ],
  STS,
};
