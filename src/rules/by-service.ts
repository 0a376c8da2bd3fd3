import type { Rule } from './rule.js';
import { API_GATEWAY } from './services/api-gateway.js';
import { AUTO_SCALING } from './services/auto-scaling.js';
import { CLOUDFORMATION } from './services/cloudformation.js';
import { CLOUDWATCH_LOGS } from './services/cloudwatch-logs.js';
import { CODEBUILD } from './services/codebuild.js';
import { CODEDEPLOY } from './services/codedeploy.js';
import { EC2 } from './services/ec2.js';
import { ECR } from './services/ecr.js';
import { ECS } from './services/ecs.js';
import { EKS } from './services/eks.js';
import { EMR } from './services/emr.js';
import { EVENTBRIDGE } from './services/eventbridge.js';
import { FIREHOSE } from './services/firehose.js';
import { GLUE } from './services/glue.js';
import { IAM } from './services/iam.js';
import { KMS } from './services/kms.js';
import { LAMBDA } from './services/lambda.js';
import { RDS } from './services/rds.js';
import { S3 } from './services/s3.js';
import { SCHEDULER } from './services/scheduler.js';
import { SFN } from './services/sfn.js';
import { SNS } from './services/sns.js';
import { SQS } from './services/sqs.js';
import { SSM } from './services/ssm.js';

/** The rules that the plugin applies, by the name of the service's client. */
export const RULES: Record<string, Rule[]> = {
  APIGateway: API_GATEWAY,
  AutoScaling: [...AUTO_SCALING, ...EC2],
  CloudFormation: CLOUDFORMATION,
  CloudWatchEvents: EVENTBRIDGE,
  CloudWatchLogs: CLOUDWATCH_LOGS,
  CodeBuild: CODEBUILD,
  CodeDeploy: CODEDEPLOY,
  EC2,
  ECR,
  ECS,
  EKS,
  EMR,
  EventBridge: EVENTBRIDGE,
  Firehose: FIREHOSE,
  Glue: GLUE,
  IAM,
  KMS,
  Lambda: LAMBDA,
  RDS,
  S3,
  Scheduler: SCHEDULER,
  SFN,
  SNS,
  SQS,
  SSM,
};
