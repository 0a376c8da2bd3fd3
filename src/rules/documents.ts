// The operations that replace a whole document, by the API reference. Two such requests for one document must not
// change places. This is a list and no general rule, since most parallel writes to one thing are harmless.
import { callKey, type Fields, hasFields } from './listed.js';

export interface DocumentWrite {
  /** The fields that together name the document. */
  naming: string[];
  /** Each other top-level field is a document of its own, and one that the request leaves out stays as it is. */
  isByField?: boolean;
  /** It replaces a document only if the request has these fields. */
  request?: Fields;
}

const replacing = (service: string, operations: string[], ...naming: string[]): [string, DocumentWrite][] =>
  operations.map((operation) => [callKey(service, operation), { naming }]);

// prettier-ignore
const DOCUMENT_WRITES = new Map<string, DocumentWrite>([
  ...replacing('Lambda', ['UpdateFunctionCode'], 'FunctionName'),
  [callKey('Lambda', 'UpdateFunctionConfiguration'), { naming: ['FunctionName'], isByField: true }],
  ...replacing('CloudFormation', ['UpdateStack', 'SetStackPolicy'], 'StackName'),
  ...replacing('S3', [
    'PutBucketAcl', 'PutBucketCors', 'PutBucketEncryption', 'PutBucketLifecycleConfiguration', 'PutBucketLogging',
    'PutBucketNotificationConfiguration', 'PutBucketOwnershipControls', 'PutBucketPolicy', 'PutBucketReplication',
    'PutBucketTagging', 'PutBucketVersioning', 'PutBucketWebsite', 'PutPublicAccessBlock',
  ], 'Bucket'),
  ...replacing('CloudWatchLogs', ['PutResourcePolicy'], 'policyName', 'resourceArn'),
  ...replacing('DynamoDB', ['PutResourcePolicy'], 'ResourceArn'),
  ...replacing('ECR', ['SetRepositoryPolicy', 'PutLifecyclePolicy'], 'repositoryName'),
  ...replacing('EFS', ['PutFileSystemPolicy'], 'FileSystemId'),
  ...replacing('IAM', ['UpdateAssumeRolePolicy'], 'RoleName'),
  ...replacing('IAM', ['PutRolePolicy'], 'RoleName', 'PolicyName'),
  ...replacing('KMS', ['PutKeyPolicy'], 'KeyId'),
  ...replacing('SecretsManager', ['PutResourcePolicy'], 'SecretId'),
  ...replacing('SNS', ['SetTopicAttributes'], 'TopicArn', 'AttributeName'),
  [callKey('SQS', 'SetQueueAttributes'), { naming: ['QueueUrl'], request: { 'Attributes.Policy': /^/ } }],
]);

export function documentWriteFor(service: string, operation: string, input: object): DocumentWrite | undefined {
  const listed = DOCUMENT_WRITES.get(callKey(service, operation));
  return listed && hasFields(input, listed.request) ? listed : undefined;
}
