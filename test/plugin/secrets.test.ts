// What AWS quotes of a request reaches no event or message of ours, and is not read as AWS's words.
import { RunInstancesCommand } from '@aws-sdk/client-ec2';
import { runInstances } from 'aws-settle';
import { expect, test } from 'vitest';
import { NEW_ROLE, ROLE, services } from '../support/services.js';
import { failure, plain, plugged, PROFILE_MESSAGE, refusal, useVirtualTime, world } from '../support/world.js';

useVirtualTime();

const withVariables = (Variables: object) => ({ FunctionName: 'app', Role: ROLE, Environment: { Variables } });

test("an environment that is too large is no race, and AWS's error stays as it is", async () => {
  const aws = services();
  await aws.write(...NEW_ROLE);
  const Variables = { DB_PASSWORD: 'hunter2', GOOGLE_CREDENTIALS: 'x' };
  const message = `Lambda was unable to configure your environment variables because the environment variables you have provided exceeded the 4KB limit. String measured: ${JSON.stringify(Variables)}`;
  const end = await aws.call('Lambda.CreateFunction', withVariables(Variables), () =>
    refusal('InvalidParameterValueException', message),
  );
  expect(end).toMatchObject({ requests: 1, error: { message } });
  expect(aws.events).toEqual([]);
});

test.each([
  ['Lambda', 'InvalidParameterValueException', 'The role defined for the function cannot be assumed by Lambda.'],
  ['Pending', 'ResourceConflictException', "The function is currently in the following state: 'Pending'."],
  ['app', 'ResourceNotFoundException', 'Function not found: app'],
])("a secret that is one of AWS's words, %s, changes no decision", async (value, code, message) => {
  const aws = services({ infer: value === 'app' });
  await aws.write('Lambda.CreateFunction', { FunctionName: 'app' });
  expect(
    await aws.retries('Lambda.UpdateFunctionConfiguration', withVariables({ A: value }), refusal(code, message)),
  ).toBe(true);
  expect(JSON.stringify(aws.events)).not.toContain(value);
});

test('a short secret is hidden only where it stands alone', async () => {
  const aws = services();
  const refused = refusal('ResourceConflictException', 'An update is in progress, so "e" was not set.');
  await aws.retries('Lambda.UpdateFunctionConfiguration', withVariables({ KEY: 'e' }), refused);
  expect(aws.events[0].message).toContain('An update is in progress, so "***" was not set.');
});

test('a secret in a list inside a map is found too', async () => {
  const aws = services();
  const input = { Parameters: { commands: ['echo hunter2'] } };
  await aws.retries('SSM.SendCommand', input, refusal('InvalidParameters', 'Try again later: echo hunter2'));
  expect(aws.events).toMatchObject([{ message: expect.stringContaining('Try again later: ***') }]);
});

test.each([
  ['runInstances', (ec2, input, options) => runInstances(ec2, input, options)],
  ['the plugin', (ec2, input, options) => plugged(ec2, options).send(new RunInstancesCommand(input))],
])('%s keeps user data out of its events and its errors', async (_, launch) => {
  const { aws, ec2, events, onEvent } = world();
  const UserData = btoa('hunter2');
  aws.inject({ effect: refusal('InvalidParameterValue', `${PROFILE_MESSAGE} (${UserData})`), times: Infinity });
  for (const limit of [{ timeoutMs: 1500 }, { propagationTimeoutMs: 1500 }]) {
    const { error } = await failure(launch(ec2, { ...plain, UserData }, { ...limit, onEvent }));
    expect(error.cause.message).toContain(UserData);
    expect(JSON.stringify([error.message, events])).toSatisfy(
      (text) => text.includes('(***)') && !text.includes(UserData),
    );
  }
});

test("a launch that takes a parallel launch's refusal does not show that one's user data", async () => {
  const { aws, ec2, events, onEvent } = world();
  const input = { ...plain, IamInstanceProfile: { Name: 'web' }, UserData: btoa('hunter2') };
  aws.inject({ effect: refusal('InvalidParameterValue', `${PROFILE_MESSAGE} (${input.UserData})`), times: Infinity });
  await failure(Promise.any([1, 2].map(() => runInstances(ec2, input, { timeoutMs: 3000, onEvent }))));
  expect(events.length).toBeGreaterThan(1);
  expect(JSON.stringify(events)).not.toContain(input.UserData);
});

test("an AppSync key's id is a secret", async () => {
  const aws = services();
  const key = { apiId: 'abc123', id: 'da2-hunter2hunter2hunter2hunte' };
  await aws.write('AppSync.CreateApiKey', { apiId: key.apiId }, { apiKey: { id: key.id } });
  await aws.call('AppSync.UpdateApiKey', key, () => refusal('NotFoundException', `API key not found: ${key.id}`));
  expect(aws.events.at(-1)).toMatchObject({ type: 'gave-up', because: { operation: 'CreateApiKey', name: '***' } });
  expect(JSON.stringify(aws.events)).not.toContain('hunter2');
});

test.each([
  ['AutoScaling.CreateLaunchConfiguration', { UserData: 'hunter2' }],
  ['ElastiCache.ModifyReplicationGroup', { AuthToken: 'hunter2' }],
  ['ElastiCache.CreateUser', { Passwords: ['other', 'hunter2'] }],
  ['ElasticLoadBalancingV2.CreateRule', { Actions: [{ AuthenticateOidcConfig: { ClientSecret: 'hunter2' } }] }],
  ['RDS.CreateDBInstance', { MasterUserPassword: 'hunter2' }],
  ['Other.CreateWidget', { password: 'hunter2' }],
])('%s hides %j by the name of its field', async (name, input) => {
  const aws = services({ rules: [{ code: 'Wait' }] });
  await aws.retries(name, input, refusal('Wait', 'Not yet: hunter2'));
  expect(aws.events).toMatchObject([{ message: expect.stringContaining('Not yet: ***') }]);
});

test('each of many secrets that begin alike is hidden', async () => {
  const aws = services({ rules: [{ code: 'Wait' }] });
  const Passwords = Array.from({ length: 10_000 }, (_, i) => `hunter${i}`);
  await aws.retries('ElastiCache.CreateUser', { Passwords }, refusal('Wait', Passwords.toReversed().join(' ')));
  expect(aws.events[0].message).toMatch(/again: [* ]+\.+$/);
});
