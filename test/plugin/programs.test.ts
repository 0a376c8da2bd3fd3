// Ordinary programs that meet no race, each over ten items on one plugin. None may be held up, or send a request twice.
import { expect, test } from 'vitest';
import { services } from '../support/services.js';
import { refusal, useVirtualTime } from '../support/world.js';

useVirtualTime();

type Step = [name: string, input: object, refusedOrOutput?: object];

const lookThenCreate = (
  get: string,
  create: string,
  code: string,
  message: string,
  key: object,
  more = key,
): Step[] => [
  [get, key, refusal(code, message)],
  [create, more],
];
const table = { DatabaseName: 'sales', TableName: 'orders' };
const METHODS = ['GET', 'POST', 'PUT', 'DELETE', 'HEAD'];

// prettier-ignore
const PROGRAMS: Record<string, (i: number) => Step[]> = {
  'an importer of partitions': (i) =>
    lookThenCreate('Glue.GetPartition', 'Glue.CreatePartition', 'EntityNotFoundException', 'Cannot find partition.', { ...table, PartitionValues: ['2026', `0${i}`] }, { ...table, PartitionInput: { Values: ['2026', `0${i}`] } }),
  'an importer of users': (i) =>
    lookThenCreate('CognitoIdentityProvider.AdminGetUser', 'CognitoIdentityProvider.AdminCreateUser', 'UserNotFoundException', 'User does not exist.', { UserPoolId: 'us-east-1_AbC123', Username: `user-${i}` }),
  'a deployer of methods': (i) =>
    lookThenCreate('APIGateway.GetMethod', 'APIGateway.PutMethod', 'NotFoundException', 'Invalid Method identifier specified', { restApiId: 'abc', resourceId: `res${i % 2}`, httpMethod: METHODS[i % 5] }),
  'a deployer of functions, each with an alias and a permission': (i) => {
    const FunctionName = `function-${i}`;
    const missing = (message: string) => refusal('ResourceNotFoundException', message, 404);
    return [
      ['Lambda.GetFunction', { FunctionName }, missing(`Function not found: arn:aws:lambda:us-east-1:111122223333:function:${FunctionName}`)],
      ['Lambda.CreateFunction', { FunctionName }],
      ['Lambda.UpdateAlias', { FunctionName, Name: 'live' }, missing('Alias not found.')],
      ['Lambda.CreateAlias', { FunctionName, Name: 'live' }],
      ['Lambda.GetPolicy', { FunctionName }, missing('The resource you requested does not exist.')],
      ['Lambda.AddPermission', { FunctionName, StatementId: 'api' }],
      ['CloudWatchLogs.CreateLogGroup', { logGroupName: `/aws/lambda/${FunctionName}` }, refusal('ResourceAlreadyExistsException', 'The specified log group already exists')],
    ];
  },
  'a sweep of roles': (i) => {
    const [RoleName, PolicyArn] = [`role-${i}`, `arn:aws:iam::111122223333:policy/policy-${i}`];
    return [
      ['IAM.DeleteRole', { RoleName }, refusal('DeleteConflict', 'Cannot delete entity, must detach all policies first.', 409)],
      ['IAM.DetachRolePolicy', { RoleName, PolicyArn }],
      ['IAM.DeletePolicy', { PolicyArn }],
      ['IAM.DeleteRole', { RoleName }, refusal('DeleteConflict', 'Cannot delete entity, must delete policies first.', 409)],
      ['IAM.DeleteRolePolicy', { RoleName, PolicyName: 'inline' }],
      ['IAM.DeleteRole', { RoleName }],
    ];
  },
  'a sweep of rules': (i) => [
    ['EventBridge.DeleteRule', { Name: `rule-${i}` }, refusal('ValidationException', "Rule can't be deleted since it has targets.")],
    ['EventBridge.RemoveTargets', { Rule: `rule-${i}`, Ids: ['1'] }],
    ['EventBridge.DeleteRule', { Name: `rule-${i}` }],
  ],
  'a sweep of snapshots': (i) => [
    ['EC2.DeleteSnapshot', { SnapshotId: `snap-${i}` }, i % 2 ? refusal('InvalidSnapshot.InUse', `The snapshot snap-${i} is currently in use by ami-${i}`) : {}],
  ],
  'a rotation of one secret': (i) => {
    const version = { SecretId: 'db', VersionId: `version-${i}`, VersionStage: 'AWSPENDING' };
    return [
      ['SecretsManager.GetSecretValue', version, refusal('ResourceNotFoundException', "Secrets Manager can't find the specified secret value for staging label: AWSPENDING")],
      ['SecretsManager.PutSecretValue', { SecretId: 'db', VersionStages: ['AWSPENDING'] }, { Name: 'db', VersionId: version.VersionId }],
      ['SecretsManager.UpdateSecretVersionStage', { SecretId: 'db', VersionStage: 'AWSCURRENT', MoveToVersionId: version.VersionId }],
    ];
  },
};

test.each(Object.entries(PROGRAMS))('%s loses no time', async (_, stepsFor) => {
  const aws = services();
  const steps = Array.from({ length: 10 }, (_, i) => stepsFor(i)).flat();
  let addedMs = 0;
  for (const [name, input, answer = {}] of steps) {
    const isRefused = 'code' in answer;
    const { ok, ms } = await aws.call(name, input, () => isRefused && (answer as never), isRefused ? {} : answer);
    expect(ok).toBe(!isRefused);
    addedMs += ms - 100;
  }
  expect(addedMs).toBe(0);
});
