// Races and mistakes on services that no rule lists. The calls are reconstructed, the wording follows AWS's as a model
// recalls it, and the labels are model-labelled. They guard the general patterns, and are no measure of them.
type Call = [name: string, input?: object, output?: object];
type Row = [before: Call[], name: string, input: object, code: string, message: string];

export const ROLE = 'arn:aws:iam::111122223333:role/app';
export const NEW_ROLE: Call = ['IAM.CreateRole', { RoleName: 'app' }, { Role: { RoleName: 'app', Arn: ROLE } }];
const arn = (service: string, resource: string) => `arn:aws:${service}:us-east-1:111122223333:${resource}`;
const withRole = (name: string, code: string, message: string, input: object = { RoleArn: ROLE }): Row => [
  [NEW_ROLE],
  name,
  input,
  code,
  message,
];
const policy = JSON.stringify({ Statement: [{ Principal: { AWS: ROLE } }] });

const STREAM: Call = ['Kinesis.CreateStream', { StreamName: 'events' }];
const DATABASE: Call = [
  'RDS.CreateDBInstance',
  { DBInstanceIdentifier: 'main' },
  { DBInstance: { DBInstanceIdentifier: 'main' } },
];
const TABLE: Call = [
  'DynamoDB.CreateTable',
  { TableName: 'orders' },
  { TableDescription: { TableArn: arn('dynamodb', 'table/orders') } },
];
const SECRET: Call = [
  'SecretsManager.CreateSecret',
  { Name: 'db' },
  { ARN: arn('secretsmanager', 'secret:db-AbCdEf'), Name: 'db' },
];
const POOL: Call = [
  'CognitoIdentityProvider.CreateUserPool',
  { PoolName: 'users' },
  { UserPool: { Id: 'us-east-1_AbC123' } },
];
const CLUSTER: Call = [
  'EKS.CreateCluster',
  { name: 'prod' },
  { cluster: { name: 'prod', arn: arn('eks', 'cluster/prod') } },
];
const FILES: Call = ['EFS.CreateFileSystem', {}, { FileSystemId: 'fs-0123456789abcdef0' }];
const QUEUE_URL = 'https://sqs.us-east-1.amazonaws.com/111122223333/jobs';
const QUEUE: Call = ['SQS.CreateQueue', { QueueName: 'jobs' }, { QueueUrl: QUEUE_URL }];
const TOPIC: Call = ['SNS.CreateTopic', { Name: 'alerts' }, { TopicArn: arn('sns', 'alerts') }];
const ACL = arn('wafv2', 'regional/webacl/front/1a2b');
const SUBNET: Call = ['EC2.CreateSubnet', {}, { Subnet: { SubnetId: 'subnet-0123456789abcdef0' } }];
const LOG_GROUP: Call = ['CloudWatchLogs.CreateLogGroup', { logGroupName: '/app/web' }];
const [db, files] = [{ DBInstanceIdentifier: 'main' }, { FileSystemId: 'fs-0123456789abcdef0' }];

/** By the rule that waits. */
// prettier-ignore
export const RACES: Record<string, Row[]> = {
  'new-identity': [
    withRole('DataSync.CreateLocationS3', 'InvalidRequestException', 'Unable to assume role. Reason: Access denied when calling sts:AssumeRole', { S3Config: { BucketAccessRoleArn: ROLE } }),
    withRole('AppRunner.CreateService', 'InvalidRequestException', `Error in assuming access role ${ROLE}`),
    withRole('SageMaker.CreateModel', 'ValidationException', `Could not access model data at s3://models/a.tar.gz. Please ensure that the role "${ROLE}" exists and that its trust relationship policy allows the action "sts:AssumeRole"`),
    withRole('ConfigService.PutDeliveryChannel', 'InsufficientDeliveryPolicyException', 'Insufficient delivery policy to s3 bucket: logs, unable to write to bucket'),
    withRole('CloudTrail.CreateTrail', 'InvalidCloudWatchLogsRoleArnException', 'Access denied. Check the permissions for your role.'),
    withRole('Backup.CreateBackupSelection', 'InvalidParameterValueException', `IAM Role ${ROLE} is not authorized to call tag:GetResources`),
    withRole('IoT.CreateTopicRule', 'InvalidRequestException', 'AWS IoT (iot.amazonaws.com) is unable to assume role (sts:AssumeRole)', { topicRulePayload: { actions: [{ sns: { roleArn: ROLE } }] } }),
    withRole('DatabaseMigrationService.CreateReplicationSubnetGroup', 'AccessDeniedFault', `The IAM Role ${ROLE} is not configured properly.`, {}),
    withRole('CognitoIdentityProvider.CreateUserPool', 'InvalidSmsRoleTrustRelationshipException', 'Role does not have a trust relationship allowing Cognito to assume the role', { SmsConfiguration: { SnsCallerArn: ROLE } }),
    withRole('SecretsManager.PutResourcePolicy', 'MalformedPolicyDocumentException', 'This resource policy contains an unsupported principal.', { ResourcePolicy: policy }),
    withRole('OpenSearch.CreateDomain', 'InvalidTypeException', 'Error setting policy: [{"Effect":"Allow"}]', { AccessPolicies: policy }),
    withRole('EFS.PutFileSystemPolicy', 'InvalidPolicyException', 'Policy contains invalid Principal block', { Policy: policy }),
    withRole('KinesisAnalyticsV2.CreateApplication', 'InvalidArgumentException', "Kinesis Analytics service doesn't have sufficient privileges to assume the role"),
    withRole('GameLift.CreateFleet', 'InvalidRequestException', 'GameLift is not authorized to perform: sts:AssumeRole on resource'),
    withRole('CodePipeline.CreatePipeline', 'InvalidStructureException', `CodePipeline is not authorized to perform AssumeRole on role ${ROLE}`),
    withRole('OpsWorks.CreateStack', 'ValidationException', 'Service Role Arn: is not yet propagated, please try again in a couple of minutes'),
    withRole('LakeFormation.GrantPermissions', 'InvalidInputException', 'Invalid principal', { Principal: { DataLakePrincipalIdentifier: ROLE } }),
    withRole('Transfer.CreateUser', 'InvalidRequestException', 'The provided role is invalid', { Role: 'app' }),
    withRole('Widgets.CreateWidget', 'ValidationException', `User: arn:aws:sts::111122223333:assumed-role/app/widgets is not authorized to perform: s3:GetObject`, {}),
    withRole('MWAA.CreateEnvironment', 'ValidationException', 'Unable to check PublicAccessBlock configuration for the account: Access Denied'),
    withRole('Widgets.CreateWidget', 'AccessDeniedException', 'Widgets is not authorized to perform: s3:ListBucket with the given credentials'),
    withRole('Widgets.CreateWidget', 'InvalidRoleException', ''),
  ],
  'new-thing': [
    withRole('Widgets.CreateWidget', 'ResourceNotFoundException', `${ROLE} does not exist`),
    [[SECRET], 'SecretsManager.PutSecretValue', { SecretId: 'db' }, 'ResourceNotFoundException', "Secrets Manager can't find the specified secret."],
    [[STREAM], 'Kinesis.PutRecord', { StreamName: 'events' }, 'ResourceNotFoundException', 'Stream events under account 111122223333 not found.'],
    [[QUEUE], 'SQS.GetQueueUrl', { QueueName: 'jobs' }, 'AWS.SimpleQueueService.NonExistentQueue', 'The specified queue does not exist.'],
    [[QUEUE], 'SQS.SendMessage', { QueueUrl: QUEUE_URL }, 'AWS.SimpleQueueService.NonExistentQueue', 'The specified queue does not exist for this wsdl version.'],
    [[QUEUE], 'Lambda.CreateEventSourceMapping', { EventSourceArn: arn('sqs', 'jobs') }, 'InvalidParameterValueException', 'Error occurred while ReceiveMessage. SQS Error Code: AWS.SimpleQueueService.NonExistentQueue. SQS Error Message: The specified queue does not exist.'],
    [[TOPIC], 'SNS.Subscribe', { TopicArn: arn('sns', 'alerts') }, 'NotFound', 'Topic does not exist'],
    [[POOL], 'CognitoIdentityProvider.CreateUserPoolClient', { UserPoolId: 'us-east-1_AbC123' }, 'ResourceNotFoundException', 'User pool us-east-1_AbC123 does not exist.'],
    [[DATABASE], 'RDS.DescribeDBInstances', db, 'DBInstanceNotFound', 'DBInstance main not found.'],
    [[['RDS.CreateDBSubnetGroup', { DBSubnetGroupName: 'Private' }, { DBSubnetGroup: { DBSubnetGroupName: 'private' } }]], 'RDS.CreateDBInstance', { ...db, DBSubnetGroupName: 'Private' }, 'DBSubnetGroupNotFoundFault', "DB subnet group 'private' does not exist."],
    [[SUBNET], 'ElasticLoadBalancingV2.CreateLoadBalancer', { Subnets: ['subnet-0123456789abcdef0'] }, 'SubnetNotFound', 'One or more subnets were not found'],
    [[SUBNET], 'EKS.CreateCluster', { name: 'a' }, 'InvalidParameterException', "The subnet ID 'subnet-0123456789abcdef0' does not exist (Service: AmazonEC2; Status Code: 400; Error Code: InvalidSubnetID.NotFound; Request ID: 1a2b-3c4d)"],
    [[LOG_GROUP], 'CloudWatchLogs.PutRetentionPolicy', { logGroupName: '/app/web' }, 'ResourceNotFoundException', 'The specified log group does not exist.'],
    [[LOG_GROUP], 'EC2.CreateFlowLogs', { LogDestination: arn('logs', 'log-group:/app/web:*') }, 'InvalidParameter', 'The log group does not exist'],
    [[CLUSTER], 'EKS.DescribeCluster', { name: 'prod' }, 'ResourceNotFoundException', 'No cluster found for name: prod.'],
    [[['WAFV2.CreateWebACL', { Name: 'front' }, { Summary: { Name: 'front', Id: '1a2b', ARN: ACL } }]], 'WAFV2.AssociateWebACL', { WebACLArn: ACL }, 'WAFUnavailableEntityException', "AWS WAF couldn't retrieve the resource that you requested. Retry your request."],
    [[['Route53.CreateHostedZone', { Name: 'example.com' }, { HostedZone: { Id: '/hostedzone/Z0123ABC' } }]], 'Route53.ChangeResourceRecordSets', { HostedZoneId: 'Z0123ABC' }, 'NoSuchHostedZone', 'No hosted zone found with ID: Z0123ABC'],
    [[['EventBridge.PutRule', { Name: 'nightly' }, { RuleArn: arn('events', 'rule/nightly') }]], 'EventBridge.PutTargets', { Rule: 'nightly' }, 'ResourceNotFoundException', 'Rule nightly does not exist on EventBus default.'],
    [[['SFN.StartExecution', { stateMachineArn: arn('states', 'stateMachine:m') }, { executionArn: arn('states', 'execution:m:1') }]], 'SFN.DescribeExecution', { executionArn: arn('states', 'execution:m:1') }, 'ExecutionDoesNotExist', `Execution Does Not Exist: '${arn('states', 'execution:m:1')}'`],
    [[['ECS.CreateCluster', { clusterName: 'prod' }]], 'ECS.CreateService', { cluster: 'prod' }, 'ClusterNotFoundException', 'Cluster not found.'],
    [[['Glue.CreateDatabase', { DatabaseInput: { Name: 'sales' } }]], 'Glue.CreateTable', { DatabaseName: 'sales' }, 'EntityNotFoundException', 'Database sales not found.'],
    [[['SSM.PutParameter', { Name: '/app/url' }]], 'SSM.GetParameter', { Name: '/app/url' }, 'ParameterNotFound', ''],
    [[['S3.PutBucketCors', { Bucket: 'site' }]], 'S3.GetBucketCors', { Bucket: 'site' }, 'NoSuchCORSConfiguration', 'The CORS configuration does not exist'],
    [[['S3.CreateBucket', { Bucket: 'my-site' }]], 'Glue.CreateCrawler', { Name: 'c', Targets: { S3Targets: [{ Path: 's3://my-site/a' }] } }, 'InvalidInputException', 'S3 bucket my-site does not exist.'],
    [[TABLE], 'DynamoDB.UpdateTimeToLive', { TableName: 'orders' }, 'ResourceNotFoundException', 'Requested resource not found: Table: orders not found'],
    [[TABLE], 'DynamoDB.BatchWriteItem', { RequestItems: { orders: [] } }, 'ResourceNotFoundException', 'Requested resource not found'],
  ],
  'busy-thing': [
    [[STREAM], 'Kinesis.IncreaseStreamRetentionPeriod', { StreamName: 'events' }, 'ResourceInUseException', 'Stream events under account 111122223333 not ACTIVE, instead in state CREATING'],
    [[DATABASE], 'RDS.CreateDBInstanceReadReplica', { DBInstanceIdentifier: 'copy', SourceDBInstanceIdentifier: 'main' }, 'InvalidDBInstanceState', 'DB instance is not in the available state'],
    [[DATABASE], 'RDS.RegisterDBProxyTargets', { DBInstanceIdentifiers: ['main'] }, 'InvalidDBInstanceState', 'DB Instance main is in an unsupported state - CREATING, needs to be in [AVAILABLE, MODIFYING, BACKING_UP]'],
    [[['ElastiCache.CreateCacheCluster', { CacheClusterId: 'cache' }]], 'ElastiCache.DeleteCacheCluster', { CacheClusterId: 'cache' }, 'InvalidCacheClusterState', 'Can only delete cache clusters with state in: available, failed, incompatible-parameters'],
    [[TABLE], 'DynamoDB.DeleteTable', { TableName: 'orders' }, 'ResourceInUseException', 'Attempt to change a resource which is still in use: Table is being created: orders'],
    [[TABLE], 'DynamoDB.UpdateContinuousBackups', { TableName: 'orders' }, 'ContinuousBackupsUnavailableException', 'Backups are being enabled for the table: orders. Please retry later'],
    [[CLUSTER], 'EKS.CreateNodegroup', { clusterName: 'prod', nodegroupName: 'a' }, 'InvalidRequestException', "Cluster 'prod' is not in ACTIVE status"],
    [[FILES], 'EFS.CreateMountTarget', files, 'IncorrectFileSystemLifeCycleState', ''],
    [[['EC2.StopInstances', { InstanceIds: ['i-0123456789abcdef0'] }]], 'EC2.ModifyInstanceAttribute', {}, 'IncorrectInstanceState', "The instance 'i-0123456789abcdef0' is not in the 'stopped' state."],
    [[['Widgets.UpdateWidget', { widgetId: 'w1' }]], 'Widgets.StartWidget', { widgetId: 'w1' }, 'ConflictException', 'The widget is not ready.'],
  ],
  'will-pass': [
    [[], 'Organizations.AttachPolicy', {}, 'ConcurrentModificationException', "AWS Organizations can't complete your request because it conflicts with another attempt to modify the same entity. Try again later."],
    [[], 'Glue.UpdateTable', {}, 'ConcurrentModificationException', 'Update table failed due to concurrent modifications.'],
    [[], 'AppSync.CreateResolver', {}, 'ConcurrentModificationException', 'Schema is currently being altered, please wait until that is complete.'],
    [[], 'EKS.UpdateClusterConfig', {}, 'ResourceInUseException', 'Cannot VersionUpdate because cluster prod currently has update 1a2b-3c in progress'],
    [[], 'CloudFormation.UpdateStack', {}, 'ValidationError', `Stack:${arn('cloudformation', 'stack/a/1')} is in UPDATE_IN_PROGRESS state and can not be updated.`],
    [[], 'Redshift.ModifyCluster', {}, 'InvalidClusterState', 'There is an operation running on the Cluster. Please try to execute the requested operation at a later time.'],
    [[], 'Widgets.CreateWidget', {}, 'ConflictException', 'The service is not ready for this. Please try again in a few minutes.'],
  ],
  'still-in-use': [
    [[['EFS.DeleteMountTarget', { MountTargetId: 'fsmt-01234567' }]], 'EFS.DeleteFileSystem', files, 'FileSystemInUse', "File system 'fs-0123456789abcdef0' has mount targets created in it."],
    [[['EMR.TerminateJobFlows', { JobFlowIds: ['j-1'] }]], 'EMR.DeleteSecurityConfiguration', { Name: 'a' }, 'InvalidRequestException', "Security configuration 'a' cannot be deleted because it is in use by active clusters."],
    [[['ECS.UpdateService', { service: 'web', desiredCount: 0 }]], 'ECS.DeleteCluster', { cluster: 'prod' }, 'ClusterContainsTasksException', 'The Cluster cannot be deleted while Tasks are active.'],
    [[['RDS.DeleteDBInstance', db]], 'RDS.DeleteDBParameterGroup', {}, 'InvalidDBParameterGroupState', 'One or more database instances are still members of this parameter group main, so the group cannot be deleted'],
    [[['Lambda.DeleteFunction', { FunctionName: 'f' }]], 'EC2.DeleteSubnet', {}, 'DependencyViolation', "The subnet 'subnet-0123456789abcdef0' has dependencies and cannot be deleted."],
    [[['IAM.DetachRolePolicy', { RoleName: 'app' }]], 'IAM.DeletePolicy', {}, 'DeleteConflict', 'Cannot delete a policy attached to entities.'],
    [[['WAFV2.DisassociateWebACL', { ResourceArn: ACL }]], 'WAFV2.DeleteWebACL', {}, 'WAFAssociatedItemException', "AWS WAF couldn't perform the operation because your resource is being used by another resource or it's associated with another resource."],
    [[['EKS.DeleteNodegroup', { clusterName: 'prod', nodegroupName: 'a' }]], 'EKS.DeleteCluster', { name: 'prod' }, 'ResourceInUseException', 'Cluster has nodegroups attached'],
    [[['Batch.DeleteJobQueue', { jobQueue: 'q' }]], 'Batch.DeleteComputeEnvironment', {}, 'ClientException', 'Cannot delete, found existing JobQueue relationship'],
    [[['EventBridge.RemoveTargets', { Rule: 'nightly', Ids: ['1'] }]], 'EventBridge.DeleteRule', { Name: 'nightly' }, 'ValidationException', "Rule can't be deleted since it has targets."],
  ],
};

// prettier-ignore
export const MISTAKES: Row[] = [
  [[], 'DataSync.CreateLocationS3', { RoleArn: ROLE }, 'InvalidRequestException', 'Unable to assume role.'],
  withRole('Widgets.CreateWidget', 'InvalidRequestException', 'Unable to assume role.', { RoleArn: `${ROLE}2` }),
  withRole('Widgets.CreateWidget', 'InvalidRequestException', 'Unable to assume role.', { Name: 'app', RoleArn: `${ROLE}2` }),
  withRole('Widgets.CreateWidget', 'InvalidRequestException', `Unable to assume ${ROLE}2.`, { RoleArn: ROLE, LogRoleArn: `${ROLE}2` }),
  withRole('Widgets.CreateWidget', 'AccessDeniedException', 'Access Denied'),
  withRole('Widgets.CreateWidget', 'AccessDeniedException', `User: arn:aws:iam::111122223333:user/me is not authorized to perform: widgets:CreateWidget on resource: ${ROLE}`),
  withRole('Widgets.CreateWidget', 'AccessDeniedException', 'You are not authorized to perform this operation.'),
  withRole('Widgets.CreateWidget', 'ValidationException', `Caller is not authorized to perform iam:PassRole on ${ROLE}`),
  withRole('Widgets.CreateWidget', 'ValidationException', 'RoleArn is required for this target.'),
  withRole('Widgets.CreateWidget', 'ValidationException', 'The size must be between 1 and 9.'),
  withRole('Widgets.CreateWidget', 'LimitExceededException', 'Cannot exceed quota for widgets per role'),
  withRole('IAM.PutRolePolicy', 'MalformedPolicyDocument', 'Policy document should not specify a principal.', { RoleName: 'app' }),
  withRole('IAM.DeleteRole', 'DeleteConflict', 'Cannot delete entity, must detach all policies first.', { RoleName: 'app' }),
  [[SECRET], 'SecretsManager.GetSecretValue', { SecretId: 'bd' }, 'ResourceNotFoundException', "Secrets Manager can't find the specified secret."],
  [[SECRET], 'SecretsManager.GetSecretValue', { SecretId: 'db' }, 'ResourceNotFoundException', "Secrets Manager can't find the specified secret value for staging label: AWSCURRENT"],
  [[STREAM], 'Kinesis.CreateStream', { StreamName: 'events' }, 'ResourceInUseException', 'Stream events under account 111122223333 already exists.'],
  [[STREAM], 'Kinesis.CreateStream', { StreamName: 'events' }, 'ResourceInUseException', ''],
  [[STREAM], 'Firehose.DescribeDeliveryStream', { DeliveryStreamName: 'events' }, 'ResourceNotFoundException', 'Firehose events under account 111122223333 not found.'],
  [[POOL], 'CognitoIdentityProvider.AdminGetUser', { UserPoolId: 'us-east-1_AbC123', Username: 'ann' }, 'UserNotFoundException', 'User does not exist.'],
  [[TOPIC], 'SNS.Unsubscribe', { SubscriptionArn: arn('sns', 'alerts:1a2b') }, 'NotFound', 'Subscription does not exist'],
  [[CLUSTER], 'EKS.DescribeNodegroup', { clusterName: 'prod', nodegroupName: 'a' }, 'ResourceNotFoundException', 'No node group found for name: a.'],
  [[CLUSTER], 'EKS.DescribeAddon', { clusterName: 'prod', addonName: 'dns' }, 'ResourceNotFoundException', 'No addon: dns found in cluster: prod'],
  [[FILES], 'EFS.DescribeFileSystemPolicy', files, 'PolicyNotFound', ''],
  [[SUBNET], 'ElasticLoadBalancingV2.CreateLoadBalancer', { Subnets: ['subnet-0123456789abcdef0'] }, 'ValidationError', 'At least two subnets in two different Availability Zones must be specified'],
  [[TABLE], 'DynamoDB.PutItem', { TableName: 'orders' }, 'ConditionalCheckFailedException', 'The conditional request failed'],
  [[TABLE], 'DynamoDB.PutItem', { TableName: 'orders' }, 'ValidationException', 'One or more parameter values were invalid: Missing the key id in the item'],
  [[TABLE], 'DynamoDB.Query', { TableName: 'orders' }, 'ValidationException', 'Invalid KeyConditionExpression: Attribute name is a reserved keyword; reserved keyword: status'],
  [[DATABASE], 'RDS.ModifyDBInstance', db, 'InvalidDBInstanceState', 'The instance is in the failed state.'],
  [[DATABASE], 'RDS.ModifyDBInstance', { DBInstanceIdentifier: 'other' }, 'InvalidDBInstanceState', 'DB instance is not in the available state'],
  [[['WAFV2.UpdateWebACL', { Name: 'front' }]], 'WAFV2.UpdateWebACL', { Name: 'front' }, 'WAFOptimisticLockException', 'Someone changed the resource after you started to edit it. Try again later.'],
  [[], 'Widgets.UpdateWidget', {}, 'ConcurrentModificationException', 'The version that you gave does not match the latest version.'],
  [[], 'Widgets.UpdateWidget', {}, 'ValidationException', 'Change the size and try again later.'],
  [[], 'Widgets.CreateWidget', {}, 'ServiceQuotaExceededException', 'You have reached your quota. Try again later.'],
  [[], 'Widgets.GetWidget', { name: 'busy' }, 'ValidationException', 'Widget busy has no size.'],
  [[], 'Widgets.GetWidget', {}, 'ValidationException', "Value 'in progress' is not a size."],
  [[], 'EFS.DeleteFileSystem', files, 'FileSystemInUse', "File system 'fs-0123456789abcdef0' has mount targets created in it."],
  [[FILES], 'EFS.DeleteFileSystem', files, 'FileSystemInUse', "File system 'fs-0123456789abcdef0' has mount targets created in it."],
  [[['SQS.DeleteMessage', { QueueUrl: QUEUE_URL }]], 'EC2.DeleteSubnet', {}, 'DependencyViolation', 'The subnet has dependencies and cannot be deleted.'],
  [[['ECR.BatchDeleteImage', { repositoryName: 'web' }]], 'ECR.DeleteRepository', { repositoryName: 'web' }, 'RepositoryNotEmptyException', 'The repository cannot be deleted because it still contains images'],
  [[['CloudFormation.DeleteStack', { StackName: 'a' }]], 'CloudFormation.DeleteStack', { StackName: 'b' }, 'ValidationError', 'Stack [b] cannot be deleted while TerminationProtection is enabled'],
  [[['Widgets.DeleteWidget', { name: 'a' }]], 'Widgets.CreateWidget', { name: 'b' }, 'ConflictException', 'The name b is already in use.'],
];
