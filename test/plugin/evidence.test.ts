// When a write counts as evidence. The calls are reconstructed, the wording follows AWS's as a model recalls it, and the
// labels are model-labelled.
import { withSettleOptions } from 'aws-settle/plugin';
import { describe, expect, test, vi } from 'vitest';
import { NEW_ROLE, ROLE } from '../support/other-services.js';
import { about, firstDecision, services } from '../support/services.js';
import { refusal, useVirtualTime } from '../support/world.js';

useVirtualTime();

type Call = readonly [name: string, input?: object, output?: object];
type Row = [what: string, before: Call[], call: Call, code: string, message: string, rule: string | false];

const arn = (service: string, resource: string) => `arn:aws:${service}:us-east-1:111122223333:${resource}`;
const ELB = 'ElasticLoadBalancingV2';
const COGNITO = 'CognitoIdentityProvider';

const table = { DatabaseName: 'sales', TableName: 'orders' };
const day1: Call = ['Glue.CreatePartition', { ...table, PartitionInput: { Values: ['day-1'] } }];
const day2: Call = ['Glue.CreatePartition', { ...table, PartitionInput: { Values: ['day-2'] } }];
const getDay = (day: string): Call => ['Glue.GetPartition', { ...table, PartitionValues: [day] }];
const NO_PARTITION = ['EntityNotFoundException', 'Cannot find partition.'] as const;
const user = (Username: string) => ({ UserPoolId: 'us-east-1_AbC123', Username });
const NO_USER = ['UserNotFoundException', 'User does not exist.'] as const;
const method = (httpMethod: string) => ({ restApiId: 'abc', resourceId: 'def', httpMethod });
const NO_METHOD = ['NotFoundException', 'Invalid Method identifier specified'] as const;
const stage = (restApiId: string) => ({ restApiId, stageName: 'prod' });
const NO_STAGE = ['NotFoundException', 'Invalid stage identifier specified'] as const;
const SECRET = arn('secretsmanager', 'secret:db-AbCdEf');
const putValue = (VersionStages?: string[]): Call => [
  'SecretsManager.PutSecretValue',
  { SecretId: 'db', VersionStages },
  { ARN: SECRET, Name: 'db', VersionId: 'v1' },
];
const getValue = (more: object): Call => ['SecretsManager.GetSecretValue', { SecretId: 'db', ...more }];
const NO_VALUE = [
  'ResourceNotFoundException',
  "Secrets Manager can't find the specified secret value for staging label: AWSPENDING",
] as const;
const upload: Call = ['S3.CreateMultipartUpload', { Bucket: 'b', Key: 'k' }, { UploadId: 'u1' }];
const parts = { Bucket: 'b', Key: 'k', UploadId: 'u1' };
const NO_UPLOAD = ['NoSuchUpload', 'The specified upload does not exist.'] as const;
const db = { DBInstanceIdentifier: 'main' };
const [createDb, stopDb, startDb, deleteDb] = ['Create', 'Stop', 'Start', 'Delete'].map((verb): Call => [
  `RDS.${verb}DBInstance`,
  db,
]);
const renameDb: Call = ['RDS.ModifyDBInstance', { ...db, NewDBInstanceIdentifier: 'old' }];
const UNAVAILABLE = ['InvalidDBInstanceState', 'Instance main is not in available state.'] as const;
const NOT_STOPPED = ['InvalidDBInstanceState', 'Instance main is not stopped, cannot be started.'] as const;
const deleteRole = (RoleName: string): Call => ['IAM.DeleteRole', { RoleName }];
const POLICY = 'arn:aws:iam::111122223333:policy/p';
const [attach, detach] = ['Attach', 'Detach'].map((verb): Call => [
  `IAM.${verb}RolePolicy`,
  { RoleName: 'app', PolicyArn: POLICY },
]);
const MUST_DETACH = ['DeleteConflict', 'Cannot delete entity, must detach all policies first.'] as const;
const snapshot: Call = ['EC2.DeleteSnapshot', { SnapshotId: 'snap-1' }];
const UNDER_IMAGE = ['InvalidSnapshot.InUse', 'The snapshot snap-1 is currently in use by ami-1'] as const;
const volume: Call = ['EC2.DeleteVolume', { VolumeId: 'vol-01234567' }];
const ATTACHED = ['VolumeInUse', 'Volume vol-01234567 is currently attached to i-1'] as const;
const group: Call = ['EC2.DeleteSecurityGroup', { GroupId: 'sg-1' }];
const DEPENDENT = ['DependencyViolation', 'resource sg-1 has a dependent object'] as const;
const terminate = (id: string): Call => ['EC2.TerminateInstances', { InstanceIds: [id] }];
const CERTIFICATE = arn('acm', 'certificate/1a2b');
const certificate: Call = ['ACM.DeleteCertificate', { CertificateArn: CERTIFICATE }];
const CERTIFICATE_IN_USE = [
  'ResourceInUseException',
  `Certificate ${CERTIFICATE} in account 111122223333 is in use.`,
] as const;
const LISTENER = arn('elasticloadbalancing', 'listener/app/web/1a/2b');
const targets = (name: string) => arn('elasticloadbalancing', `targetgroup/${name}/1a2b`);
const forward = (name: string): Call => [
  `${ELB}.ModifyListener`,
  { ListenerArn: LISTENER, DefaultActions: [{ TargetGroupArn: targets(name) }] },
];
const blue: Call = [`${ELB}.DeleteTargetGroup`, { TargetGroupArn: targets('blue') }];
const BY_LISTENER = [
  'ResourceInUse',
  `Target group '${targets('blue')}' is currently in use by a listener or a rule`,
] as const;
const configuration: Call = ['AutoScaling.DeleteLaunchConfiguration', { LaunchConfigurationName: 'lc-1' }];
const BY_GROUP = [
  'ResourceInUse',
  'Cannot delete launch configuration lc-1 because it is attached to AutoScalingGroup web-1',
] as const;
const [createTable, deleteTable] = ['Create', 'Delete'].map((verb): Call => [
  `DynamoDB.${verb}Table`,
  { TableName: 'orders' },
]);
const TABLE_EXISTS = ['ResourceInUseException', 'Table already exists: orders'] as const;
const service = (verb: string, cluster: string): Call => [
  `ECS.${verb}Service`,
  { cluster, [verb === 'Create' ? 'serviceName' : 'service']: 'web' },
];
const DRAINING = ['InvalidParameterException', 'Unable to Start a service that is still Draining.'] as const;
const SCHEDULED = [
  'InvalidRequestException',
  "You can't create this secret because a secret with this name is already scheduled for deletion.",
] as const;
const trail: Call = ['CloudTrail.CreateTrail', { Name: 'all', S3BucketName: 'logs' }];
const BUCKET_POLICY = [
  'InsufficientS3BucketPolicyException',
  'Incorrect S3 bucket policy is detected for bucket: logs',
] as const;
const NOT_DISABLED = [
  'AcceleratorNotDisabledException',
  'The accelerator must be disabled before it can be deleted',
] as const;
const accelerator = (verb: string): Call => [`GlobalAccelerator.${verb}Accelerator`, { Name: 'web' }];

// prettier-ignore
const RULES: Record<string, Row[]> = {
  'it must be that very thing': [
    ['the partition', [day1, day2], getDay('day-1'), ...NO_PARTITION, 'new-thing'],
    ['another partition', [day1], getDay('day-2'), ...NO_PARTITION, false],
    ['a partition with the same values in another order', [['Glue.CreatePartition', { ...table, PartitionInput: { Values: ['01', '02'] } }]], ['Glue.GetPartition', { ...table, PartitionValues: ['02', '01'] }], ...NO_PARTITION, false],
    ['the last partition of a batch', [['Glue.BatchCreatePartition', { ...table, PartitionInputList: Array.from({ length: 100 }, (_, i) => ({ Values: [`day-${i}`] })) }]], getDay('day-99'), ...NO_PARTITION, 'new-thing'],
    ["another role's inline policy of that name", [['IAM.PutRolePolicy', { RoleName: 'a', PolicyName: 'p' }]], ['IAM.GetRolePolicy', { RoleName: 'b', PolicyName: 'p' }], 'NoSuchEntity', 'The role policy with name p cannot be found.', false],
    ['an update of another partition', [day1], ['Glue.UpdatePartition', { ...table, PartitionValueList: ['day-2'] }], ...NO_PARTITION, false],
    ['the user', [[`${COGNITO}.AdminCreateUser`, user('ann')]], [`${COGNITO}.AdminGetUser`, user('ann')], ...NO_USER, 'new-thing'],
    ['another user', [[`${COGNITO}.AdminCreateUser`, user('ann')]], [`${COGNITO}.AdminGetUser`, user('bob')], ...NO_USER, false],
    ['the method', [['APIGateway.PutMethod', method('GET')]], ['APIGateway.GetMethod', method('GET')], ...NO_METHOD, 'new-thing'],
    ['another method', [['APIGateway.PutIntegration', { ...method('GET'), integrationHttpMethod: 'POST' }]], ['APIGateway.GetIntegration', method('POST')], ...NO_METHOD, false],
    ['the stage', [['APIGateway.CreateStage', { ...stage('a'), deploymentId: '1' }]], ['APIGateway.UpdateStage', { ...stage('a'), deploymentId: '2' }], ...NO_STAGE, 'new-thing'],
    ["a look at another API's stage of that name", [['APIGateway.CreateStage', stage('a')]], ['APIGateway.GetStage', stage('b')], ...NO_STAGE, false],
    ['an update of it', [['APIGateway.CreateStage', stage('a')]], ['APIGateway.UpdateStage', stage('b')], ...NO_STAGE, false],
    ['a parent by its name, then its ARN', [['ECS.CreateService', { cluster: 'prod', serviceName: 'web' }]], ['ECS.UpdateService', { cluster: arn('ecs', 'cluster/prod'), service: 'web' }], 'ServiceNotFoundException', 'Service not found.', 'new-thing'],
    ['a parent by its ARN, then its name', [['ECS.CreateService', { cluster: arn('ecs', 'cluster/prod'), serviceName: 'web' }]], ['ECS.UpdateService', { cluster: 'prod', service: 'web' }], 'ServiceNotFoundException', 'Service not found.', 'new-thing'],
    ['a read in another format', [['SSM.CreateDocument', { Name: 'd', DocumentFormat: 'YAML' }]], ['SSM.GetDocument', { Name: 'd', DocumentFormat: 'JSON' }], 'InvalidDocument', 'Document with name d does not exist.', 'new-thing'],
    ['a new group that another refers to', [['EC2.CreateSecurityGroup', { GroupName: 'web' }]], ['EC2.DeleteSecurityGroup', { GroupName: 'db' }], 'InvalidGroup.NotFound', "The security group 'web' does not exist", 'new-thing'],
    ['the version', [putValue(['AWSPENDING'])], getValue({ VersionId: 'v1', VersionStage: 'AWSPENDING' }), ...NO_VALUE, 'new-thing'],
    ['the current version', [putValue()], getValue({ VersionStage: 'AWSCURRENT' }), ...NO_VALUE, 'new-thing'],
    ['a label that no write gave', [putValue()], getValue({ VersionStage: 'AWSPENDING' }), ...NO_VALUE, false],
    ['the next rotation', [putValue(['AWSPENDING'])], getValue({ VersionId: 'v2', VersionStage: 'AWSPENDING' }), ...NO_VALUE, false],
    ['a version by its number', [['Lambda.PublishLayerVersion', { LayerName: 'l' }, { Version: 1 }]], ['Lambda.GetLayerVersion', { LayerName: 'l', VersionNumber: 2 }], 'ResourceNotFoundException', 'The resource you requested does not exist.', false],
    ['the upload', [upload], ['S3.ListParts', parts], ...NO_UPLOAD, 'new-thing'],
    ['another upload', [upload], ['S3.ListParts', { ...parts, UploadId: 'u2' }], ...NO_UPLOAD, false],
  ],
  'the latest write says where it is going': [
    ['an abort', [upload, ['S3.AbortMultipartUpload', parts]], ['S3.ListParts', parts], ...NO_UPLOAD, false],
    ['the old name after a rename', [createDb, renameDb], ['RDS.DescribeDBInstances', db], 'DBInstanceNotFound', 'DBInstance main not found.', false],
    ['the new name', [renameDb], ['RDS.DescribeDBInstances', { DBInstanceIdentifier: 'old' }], 'DBInstanceNotFound', 'DBInstance old not found.', 'new-thing'],
    ['a part that was deleted under a shorter name', [['S3.PutBucketLifecycleConfiguration', { Bucket: 'b' }], ['S3.DeleteBucketLifecycle', { Bucket: 'b' }]], ['S3.GetBucketLifecycleConfiguration', { Bucket: 'b' }], 'NoSuchLifecycleConfiguration', 'The lifecycle configuration does not exist', false],
    ['a delete, then a create', [deleteDb, createDb], ['RDS.DescribeDBInstances', db], 'DBInstanceNotFound', 'DBInstance main not found.', 'new-thing'],
    ['a stop', [createDb, stopDb], ['RDS.RebootDBInstance', db], ...UNAVAILABLE, false],
    ['a stop, and a change after it', [stopDb, ['RDS.ModifyDBInstance', db]], ['RDS.RebootDBInstance', db], ...UNAVAILABLE, false],
    ['a stop, then a start', [stopDb, startDb], ['RDS.RebootDBInstance', db], ...UNAVAILABLE, 'busy-thing'],
    ['a stop, and a delete that works on what is stopped', [stopDb], deleteDb, ...UNAVAILABLE, 'busy-thing'],
    ["a stop of a cluster's task", [['ECS.StopTask', { cluster: 'prod' }]], ['ECS.RunTask', { cluster: 'prod' }], 'ClientException', 'The cluster is not active.', 'busy-thing'],
    ['a stop that is needed', [stopDb], startDb, ...NOT_STOPPED, 'busy-thing'],
    ['a stop that was undone', [stopDb, startDb], startDb, ...NOT_STOPPED, false],
    ['a teardown, and the thing is made again', [detach, deleteRole('app'), NEW_ROLE], deleteRole('app'), ...MUST_DETACH, false],
    ['a detach, then an attach', [detach, attach], deleteRole('app'), ...MUST_DETACH, false],
    ['an attach, then a detach', [attach, detach], deleteRole('app'), ...MUST_DETACH, 'still-in-use'],
    ['a teardown, and the holder is made again', [deleteDb, createDb], group, ...DEPENDENT, false],
  ],
  'a delete must be able to free the thing': [
    ['another snapshot', [['EC2.DeleteSnapshot', { SnapshotId: 'snap-2' }]], snapshot, ...UNDER_IMAGE, false],
    ['an instance, for an image', [terminate('i-1')], snapshot, ...UNDER_IMAGE, false],
    ['another image', [['EC2.DeregisterImage', { ImageId: 'ami-2' }]], snapshot, ...UNDER_IMAGE, false],
    ['the image, before another', [['EC2.DeregisterImage', { ImageId: 'ami-1' }], ['EC2.DeregisterImage', { ImageId: 'ami-2' }]], snapshot, ...UNDER_IMAGE, 'still-in-use'],
    ['another instance', [terminate('i-2')], volume, ...ATTACHED, false],
    ['another certificate', [['ACM.DeleteCertificate', { CertificateArn: `${CERTIFICATE}3c` }]], certificate, ...CERTIFICATE_IN_USE, false],
    ["another role's policy", [detach, ['IAM.DeletePolicy', { PolicyArn: POLICY }], deleteRole('app')], deleteRole('other'), ...MUST_DETACH, false],
    ["another role's inline policy", [['IAM.DeletePolicy', { PolicyArn: POLICY }]], deleteRole('other'), 'DeleteConflict', 'Cannot delete entity, must delete policies first.', false],
    ['a detach, where a delete is asked for', [detach], deleteRole('app'), 'DeleteConflict', 'Cannot delete entity, must delete policies first.', false],
    ['a policy, where a profile holds it', [detach], deleteRole('app'), 'DeleteConflict', 'Cannot delete entity, must remove roles from instance profile first.', false],
    ["another rule's targets", [['EventBridge.RemoveTargets', { Rule: 'a', Ids: ['1'] }]], ['EventBridge.DeleteRule', { Name: 'b' }], 'ValidationException', "Rule can't be deleted since it has targets.", false],
    ["another cluster's node group", [['EKS.DeleteNodegroup', { clusterName: 'test', nodegroupName: 'a' }]], ['EKS.DeleteCluster', { name: 'prod' }], 'ResourceInUseException', 'Cluster has nodegroups attached', false],
    ['an add-on, for node groups', [['EKS.DeleteAddon', { clusterName: 'prod', addonName: 'a' }]], ['EKS.DeleteCluster', { name: 'prod' }], 'ResourceInUseException', 'Cluster has nodegroups attached', false],
    ['another group than the one that is named', [['AutoScaling.DeleteAutoScalingGroup', { AutoScalingGroupName: 'web-2' }]], configuration, ...BY_GROUP, false],
    ['a stack that holds its own kind', [['CloudFormation.DeleteStack', { StackName: 'app' }]], ['CloudFormation.DeleteStack', { StackName: 'base' }], 'ValidationError', 'The export is in use by another stack.', 'still-in-use'],
    ['a stack that the refusal names', [['CloudFormation.DeleteStack', { StackName: 'app-1' }]], ['CloudFormation.DeleteStack', { StackName: 'base' }], 'ValidationError', 'Export vpc-id cannot be deleted as it is in use by app-1', 'still-in-use'],
    ['a sibling that blocks it', [['EKS.DeleteFargateProfile', { clusterName: 'p', fargateProfileName: 'a' }]], ['EKS.DeleteFargateProfile', { clusterName: 'p', fargateProfileName: 'b' }], 'ResourceInUseException', 'Cannot Delete Fargate Profile b because cluster p currently has Fargate profile a in status DELETING', 'still-in-use'],
    ['another version of one function', [['Lambda.DeleteFunction', { FunctionName: 'f', Qualifier: '2' }]], ['Lambda.DeleteFunction', { FunctionName: 'f', Qualifier: '1' }], 'ResourceConflictException', 'Unable to delete version because the following aliases reference it: [live]', false],
    ['a distribution, for its behaviours', [['CloudFront.DeleteDistribution', { Id: 'E1' }]], ['CloudFront.DeleteCachePolicy', { Id: 'c' }], 'CachePolicyInUse', 'The specified cache policy is currently associated with one or more cache behaviors.', 'still-in-use'],
    ['anything, for a holder of no kind', [['IoT.DeleteCertificate', { certificateId: 'abc' }]], ['IoT.DeletePolicy', { policyName: 'p' }], 'DeleteConflictException', 'The policy cannot be deleted as the policy is attached to one or more principals', 'still-in-use'],
    ['or of no kind, in many words', [['Imagebuilder.DeleteImage', {}]], ['Imagebuilder.DeleteImageRecipe', {}], 'ResourceDependencyException', 'The resource ARN has other resources depended on it.', 'still-in-use'],
    ['a stopped task', [['ECS.StopTask', { cluster: 'prod', task: 'abc' }]], ['ECS.DeleteCluster', { cluster: 'prod' }], 'ClusterContainsTasksException', 'The Cluster cannot be deleted while Tasks are active.', 'still-in-use'],
    ['a group that shrinks', [['AutoScaling.SetDesiredCapacity', { AutoScalingGroupName: 'web', DesiredCapacity: 0 }]], volume, ...ATTACHED, 'still-in-use'],
    ['an update that names another in its place', [forward('green')], blue, ...BY_LISTENER, 'still-in-use'],
    ['an update that names it', [forward('blue')], blue, ...BY_LISTENER, false],
    ['an update that names none', [[`${ELB}.ModifyListener`, { ListenerArn: LISTENER, Port: 80 }]], blue, ...BY_LISTENER, false],
    ['an update of another of its kind', [[`${ELB}.ModifyTargetGroup`, { TargetGroupArn: targets('green') }]], blue, 'ResourceInUse', 'It is in use.', false],
    ["an update in another parent", [['ECS.UpdateService', { cluster: 'test', service: 'a' }]], ['ECS.DeleteCluster', { cluster: 'prod' }], 'ClusterContainsServicesException', 'The Cluster cannot be deleted while Services are active.', false],
    ['a function that moves to another group', [['Lambda.UpdateFunctionConfiguration', { FunctionName: 'f', VpcConfig: { SecurityGroupIds: ['sg-2'] } }]], group, ...DEPENDENT, 'still-in-use'],
  ],
  'across services, only what can hold the thing': [
    ['a parameter, for a volume', [['SSM.DeleteParameter', { Name: 'p' }]], volume, ...ATTACHED, false],
    ['a database, for a volume', [deleteDb], volume, 'VolumeInUse', 'vol-01234567 is already attached to an instance', false],
    ['a queue, for a group', [['SQS.DeleteQueue', { QueueUrl: 'https://sqs.us-east-1.amazonaws.com/1/q' }]], group, ...DEPENDENT, false],
    ['a snapshot, for a group', [snapshot], group, ...DEPENDENT, false],
    ['a listener, for a certificate', [[`${ELB}.DeleteListener`, { ListenerArn: LISTENER }]], certificate, ...CERTIFICATE_IN_USE, 'still-in-use'],
    ['a VPC link, for a balancer', [['APIGateway.DeleteVpcLink', { vpcLinkId: 'abc' }]], [`${ELB}.DeleteLoadBalancer`, {}], 'ResourceInUse', 'The load balancer cannot be deleted because it is currently associated with another service', 'still-in-use'],
    ['a function, for a certificate', [['Lambda.DeleteFunction', { FunctionName: 'f' }]], certificate, ...CERTIFICATE_IN_USE, false],
    ['an updated distribution, for a web ACL', [['CloudFront.UpdateDistribution', { Id: 'E1' }]], ['WAFV2.DeleteWebACL', { Name: 'front' }], 'WAFAssociatedItemException', "Your resource is being used by another resource or it's associated with another resource", 'still-in-use'],
    ["a service, for Cloud Map's instances", [service('Delete', 'prod')], ['ServiceDiscovery.DeleteService', { Id: 'srv-abc' }], 'ResourceInUse', 'Service contains registered instances; delete the instances before deleting the service', 'still-in-use'],
    ["an instance, for a database's", [terminate('i-1')], ['RDS.DeleteDBParameterGroup', { DBParameterGroupName: 'p' }], 'InvalidDBParameterGroupState', 'One or more database instances are still members of this parameter group p, so the group cannot be deleted', false],
    ['a service that the refusal names', [['CloudFront.DeleteDistribution', { Id: 'E1' }]], ['Widgets.DeleteWidget', { name: 'w' }], 'ConflictException', 'It is in use by a CloudFront distribution.', 'still-in-use'],
  ],
  "the words must be AWS's, and no answer to the caller's question": [
    ['a trigger', [], [`${COGNITO}.SignUp`], 'UserLambdaValidationException', 'PreSignUp failed with error Too many sign-ups, please try again later.', false],
    ['a database', [], ['RDSData.ExecuteStatement'], 'DatabaseErrorException', 'ERROR: billing run in progress; SQLState: P0001', false],
    ['a model', [], ['SageMakerRuntime.InvokeEndpoint'], 'ModelError', 'Received server error (503) from primary with message: the worker is busy.', false],
    ['an expression', [], ['DynamoDB.UpdateItem', { TableName: 't', Key: {} }], 'ValidationException', 'Value provided in ExpressionAttributeValues unused in expressions: keys: {:inProgress}', false],
    ['a restore', [], ['S3.RestoreObject', { Bucket: 'b', Key: 'k' }], 'RestoreAlreadyInProgress', 'Object restore is already in progress', false],
    ['a database that wakes', [], ['RDSData.ExecuteStatement'], 'DatabaseResumingException', 'The instance is resuming after being auto-paused. Please wait a few seconds and try again.', 'will-pass'],
  ],
  'a name is created again': [
    ['after its delete', [deleteTable], createTable, ...TABLE_EXISTS, 'name-reused'],
    ['for the second time', [deleteTable, createTable], createTable, ...TABLE_EXISTS, false],
    ["after another's delete", [['DynamoDB.DeleteTable', { TableName: 'users' }]], createTable, ...TABLE_EXISTS, false],
    ["after a delete of another service's", [['Glue.DeleteTable', { Name: 'orders' }]], createTable, ...TABLE_EXISTS, false],
    ['in the same parent', [service('Delete', 'prod')], service('Create', 'prod'), ...DRAINING, 'name-reused'],
    ['in another parent', [service('Delete', 'test')], service('Create', 'prod'), ...DRAINING, false],
    ['after a delete that says that it is not forced', [['SecretsManager.DeleteSecret', { SecretId: 'db', ForceDeleteWithoutRecovery: false }]], ['SecretsManager.CreateSecret', { Name: 'db' }], ...SCHEDULED, false],
    ['after a forced delete by its ARN', [['SecretsManager.DeleteSecret', { SecretId: SECRET, ForceDeleteWithoutRecovery: true }, { Name: 'db' }]], ['SecretsManager.CreateSecret', { Name: 'db' }], ...SCHEDULED, 'name-reused'],
  ],
  'a resource policy is new': [
    ["the bucket's", [['S3.PutBucketPolicy', { Bucket: 'logs' }]], trail, ...BUCKET_POLICY, 'new-policy'],
    ["another bucket's", [['S3.PutBucketPolicy', { Bucket: 'site' }]], trail, ...BUCKET_POLICY, false],
    ['another setting of the bucket', [['S3.PutBucketCors', { Bucket: 'logs' }]], trail, ...BUCKET_POLICY, false],
    ["one of IAM's, which has the bucket's name", [['IAM.CreatePolicy', { PolicyName: 'logs' }]], trail, ...BUCKET_POLICY, false],
    ["the bucket's, for a call to S3 itself", [['S3.PutBucketPolicy', { Bucket: 'logs' }]], ['S3.GetObject', { Bucket: 'logs', Key: 'k' }], 'AccessDenied', 'Access Denied', false],
    ["the bucket's, where a setting names it", [['S3.PutBucketPolicy', { Bucket: 'logs' }]], [`${ELB}.ModifyLoadBalancerAttributes`, { Attributes: [{ Value: 'logs' }] }], 'InvalidConfigurationRequest', 'Access Denied for bucket: logs. Please check S3bucket permission', 'new-policy'],
    ["a function's", [['Lambda.AddPermission', { FunctionName: 'f' }]], ['SES.CreateReceiptRule', { Rule: { Actions: [{ FunctionArn: arn('lambda', 'function:f') }] } }], 'InvalidLambdaFunction', 'Could not invoke Lambda function', 'new-policy'],
    ["a queue's", [['SQS.SetQueueAttributes', { QueueUrl: 'https://sqs.us-east-1.amazonaws.com/1/jobs' }]], ['Widgets.CreateWidget', { queueArn: arn('sqs', 'jobs') }], 'ValidationException', 'Unable to publish to the queue.', 'new-policy'],
    ["a whole service's", [['CloudWatchLogs.PutResourcePolicy', { policyName: 'dns' }]], ['Route53.CreateQueryLoggingConfig', {}], 'InsufficientCloudWatchLogsResourcePolicy', '', 'new-policy'],
  ],
  'a delete follows an update': [
    ['which may have disabled it', [accelerator('Update')], accelerator('Delete'), ...NOT_DISABLED, 'busy-thing'],
    ['or only a create', [accelerator('Create')], accelerator('Delete'), ...NOT_DISABLED, false],
  ],
};

describe.each(Object.entries(RULES))('%s', (_, rows) => {
  test.each(rows)('%s', async (_, before, [name, input = {}], code, message, rule) => {
    const aws = services();
    for (const call of before) await aws.write(...call);
    const decision = firstDecision();
    expect((await aws.retries(name, input, refusal(code, message))) && decision().rule).toBe(rule);
  });
});

test.each<[Call, Call, string, string]>([
  [deleteTable, createTable, ...TABLE_EXISTS],
  [
    ['EC2.DeleteNatGateway', { NatGatewayId: 'nat-1' }],
    ['EC2.ReleaseAddress', { AllocationId: 'eipalloc-1' }],
    'AuthFailure',
    'You do not have permission to access the specified resource.',
  ],
])('%j is evidence only in its own region', async (before, [name, input = {}], code, message) => {
  const aws = services();
  await aws.write(...before);
  const retries = (region: string) => aws.retries(name, input, refusal(code, message), { region });
  expect([await retries('eu-west-1'), await retries('us-east-1')]).toEqual([false, true]);
});

describe('a wait in vain', () => {
  const WRONG_ROLE = refusal(
    'InvalidParameterValueException',
    'The role defined for the function cannot be assumed by Lambda.',
  );
  const create = (aws: ReturnType<typeof services>, FunctionName = 'f', Role = ROLE, config?: object) =>
    aws.waits('Lambda.CreateFunction', { FunctionName, Role }, WRONG_ROLE, config);
  const deleteGroup = (aws: ReturnType<typeof services>, GroupId = 'sg-1') =>
    aws.waits(
      'EC2.DeleteSecurityGroup',
      { GroupId },
      refusal('DependencyViolation', `resource ${GroupId} has a dependent object`),
    );

  test('is paid for once by ten functions with one wrong role, whatever else the loop writes', async () => {
    const aws = services();
    const times = [];
    for (let i = 0; i < 10; i++) {
      await aws.write('SQS.CreateQueue', { QueueName: `f-${i}` });
      if (i === 5) await aws.write('IAM.CreateRole', { RoleName: 'other' });
      times.push(await create(aws, `f-${i}`));
    }
    expect(times).toEqual([about(60), ...Array(9).fill(0)]);
  });

  test('and once by a teardown loop', async () => {
    const aws = services();
    const times = [];
    for (let i = 0; i < 10; i++) {
      await aws.write('EC2.DetachNetworkInterface', { AttachmentId: `eni-attach-0123456${i}` });
      await aws.write('EC2.DeleteNetworkInterface', { NetworkInterfaceId: `eni-0123456${i}` });
      times.push(await deleteGroup(aws));
    }
    expect(times).toEqual([about(180), ...Array(9).fill(0)]);
    expect(await deleteGroup(aws, 'sg-2')).toEqual(about(180));
  });

  test('two kinds of delete in turn are paid for once each', async () => {
    const aws = services();
    const times = [];
    for (const call of [terminate('i-1'), deleteDb, terminate('i-2'), deleteDb]) {
      await aws.write(...call);
      times.push(await deleteGroup(aws));
    }
    expect(times).toEqual([about(180), about(180), 0, 0]);
  });

  test.each([
    [
      'RunInstances',
      { IamInstanceProfile: { Name: 'wbe' } },
      refusal('InvalidParameterValue', 'Invalid IAM Instance Profile name'),
      180,
    ],
    ['RunInstances', { KeyName: 'k' }, refusal('InvalidKeyPair.NotFound', "The key pair 'k' does not exist"), 15],
  ])('and so on %s with %j', async (name, input, refused, seconds) => {
    const aws = services();
    const launch = (SubnetId: string) => aws.waits(`EC2.${name}`, { ...input, SubnetId }, refused);
    expect([await launch('subnet-1'), await launch('subnet-2')]).toEqual([about(seconds), 0]);
  });

  test.each([
    ['with another role', (aws) => create(aws, 'f', `${ROLE}2`), 60],
    ['in another region', (aws) => create(aws, 'f', ROLE, { region: 'eu-west-1' }), 60],
    [
      'after a write to the role',
      (aws) => aws.write('IAM.UpdateAssumeRolePolicy', { RoleName: 'app' }).then(() => create(aws)),
      120,
    ],
    [
      'after a new version of a policy',
      (aws) => aws.write('IAM.CreatePolicyVersion', { PolicyArn: POLICY }).then(() => create(aws)),
      60,
    ],
    [
      'after a call with that role has passed',
      (aws) => aws.write('Lambda.CreateFunction', { FunctionName: 'g', Role: ROLE }).then(() => create(aws)),
      60,
    ],
    ['ten minutes later', (aws) => vi.advanceTimersByTimeAsync(600_000).then(() => create(aws)), 60],
    [
      'for another refusal',
      (aws) =>
        aws.waits(
          'Lambda.CreateFunction',
          { Role: ROLE },
          { ...WRONG_ROLE, message: 'The provided execution role does not have permissions to call X' },
        ),
      60,
    ],
  ])('does not count %s', async (_, again, seconds) => {
    const aws = services();
    await create(aws);
    expect(await again(aws)).toEqual(about(seconds));
  });

  test('nor after a second write of a kind that it has seen, if that is to the thing, even during the wait', async () => {
    const aws = services();
    const put = () => aws.send('IAM.PutRolePolicy', { RoleName: 'app' }).sent;
    await aws.write('IAM.PutRolePolicy', { RoleName: 'app' });
    setTimeout(put, 100_000);
    expect([await create(aws), await create(aws), await create(aws)]).toEqual([about(120), about(96), 0]);
  });

  test('nor if a deadline cut it short, or its time was shorter', async () => {
    for (const short of [{ timeoutMs: 5000 }, { propagationTimeoutMs: 5000 }]) {
      const aws = services();
      expect(await withSettleOptions(short, () => create(aws))).toEqual(about(5));
      expect(await create(aws)).toEqual(about(60));
    }
  });

  test('does not cut short a wait that began before it ended', async () => {
    const aws = services();
    const first = aws.send('Lambda.CreateFunction', { Role: ROLE }, () => WRONG_ROLE).sent.catch(() => {});
    await vi.advanceTimersByTimeAsync(30_000);
    expect(await create(aws)).toEqual(about(60));
    await first;
  });
});
