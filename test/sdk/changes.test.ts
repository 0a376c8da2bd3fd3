// The library reads a few of the SDK's internals. If a release changes one, it must fail safe.
import { CreateAutoScalingGroupType$, StartInstanceRefreshCommand } from '@aws-sdk/client-auto-scaling';
import { AuthorizeSecurityGroupIngressCommand, RunInstancesCommand, RunInstancesRequest$ } from '@aws-sdk/client-ec2';
import { AddRoleToInstanceProfileCommand } from '@aws-sdk/client-iam';
import { getRetryPlugin, isThrottlingError, isTransientError } from '@smithy/core/retry';
import { runInstances } from 'aws-settle';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import * as sdkCodes from '../../node_modules/@smithy/core/dist-es/submodules/retry/service-error-classification/constants.js';
import { group } from '../support/groups.js';
import { behind, networkError, reply } from '../support/proxy.js';
import { failure, plain, plugged, refusal, success, useVirtualTime, world } from '../support/world.js';

useVirtualTime();

describe('a retry middleware with another name', () => {
  function renamed<Client extends { middlewareStack; config }>(client: Client) {
    const stack = client.middlewareStack;
    let signing;
    stack.applyToStack({
      add() {},
      addRelativeTo: (middleware, { name }) => name === 'httpSigningMiddleware' && (signing = middleware),
    });
    for (const name of ['retryMiddleware', 'httpSigningMiddleware']) stack.remove(name);
    getRetryPlugin(client.config).applyToStack({
      add: (middleware, options) => stack.add(middleware, { ...options, name: 'retries' }),
    } as never);
    stack.addRelativeTo(signing, { relation: 'after', toMiddleware: 'retries' });
    return client;
  }

  test.each([
    ['runInstances', (ec2) => runInstances(ec2, plain)],
    ['the plugin', (ec2) => plugged(ec2).send(new RunInstancesCommand(plain))],
  ])('cannot hide a lost reply behind a refusal from %s', async (_, launch) => {
    const { aws, ec2, story } = world();
    await success(launch(renamed(ec2)));
    aws.inject({ effect: 'lost-reply' });
    aws.inject({ effect: 'denied' });
    expect((await failure(launch(ec2))).error.created).toBe('unknown');
    expect(story()).toEqual(['RunInstances', 'RunInstances: lost-reply', 'RunInstances: UnauthorizedOperation']);
  });

  test('does not multiply the tries of a call that has no token', async () => {
    const w = behind(world(), () => reply(504, ''));
    const { error } = await failure(
      plugged(renamed(w.autoScaling)).send(new StartInstanceRefreshCommand({ AutoScalingGroupName: 'web' })),
    );
    expect(error.created).toBe('unknown');
    expect(w.counts.StartInstanceRefresh).toBe(3);
  });

  test('keeps the plugin from repeating another call whose earlier attempts it could not see', async () => {
    const { aws, ec2 } = world();
    aws.inject({ effect: 'lost-reply' });
    aws.inject({ effect: refusal('Wait', 'Not yet.') });
    await failure(
      plugged(renamed(ec2), { rules: [{ code: 'Wait' }] }).send(new AuthorizeSecurityGroupIngressCommand({})),
    );
    expect(aws.requests).toHaveLength(2);
  });
});

describe.each([
  ['an unknown type', (schema: unknown[]) => [99, ...schema.slice(1)]],
  ['moved fields', (schema: unknown[]) => [3, '', '', 0, [], [], ...schema.slice(4)]],
  ['an object', (schema: unknown[]) => ({ schema })],
])('a schema format with %s', (_, change) => {
  async function loadWithChangedSchemas() {
    vi.resetModules();
    vi.doMock('@aws-sdk/client-auto-scaling', async (original) => ({
      ...(await original<object>()),
      CreateAutoScalingGroupType$: change(CreateAutoScalingGroupType$),
    }));
    vi.doMock('@aws-sdk/client-ec2', async (original) => ({
      ...(await original<object>()),
      RunInstancesRequest$: change(RunInstancesRequest$),
    }));
    onTestFinished(
      () => (
        ['@aws-sdk/client-auto-scaling', '@aws-sdk/client-ec2'].forEach((name) => vi.doUnmock(name)),
        void vi.resetModules()
      ),
    );
    return import('../../src/index.js');
  }

  test("does not let 'adopt' accept another group", async () => {
    const { autoScaling, aws } = world();
    const { createAutoScalingGroup } = await loadWithChangedSchemas();
    aws.stub('CreateAutoScalingGroup', () => Promise.reject({ code: 'AlreadyExists' }));
    aws.stub('DescribeAutoScalingGroups', () => ({ AutoScalingGroups: [group] }));
    await success(
      createAutoScalingGroup(autoScaling, { ...group, SkipZonalShiftValidation: true }, { ifExists: 'adopt' }),
    );
    const { error } = await failure(
      createAutoScalingGroup(autoScaling, { ...group, MaxSize: 9 }, { ifExists: 'adopt' }),
    );
    expect(error.issues).toMatchObject([{ path: 'MaxSize' }]);
  });

  test('still launches a copy of the input', async () => {
    const { aws, ec2 } = world();
    const input = { ...plain, Placement: { GroupName: 'a' } };
    const call = (await loadWithChangedSchemas()).runInstances(ec2, input);
    input.Placement.GroupName = 'b';
    await success(call);
    expect(aws.instances()).toMatchObject([{ Placement: { GroupName: 'a' } }]);
  });
});

test('replies in a protocol other than XML are left to the SDK to read', async () => {
  const recode = ({ response }, from, to) =>
    reply(response.statusCode, Buffer.from(String(response.body), from).toString(to));
  const w = behind(world(), async ({ forward }) => recode(await forward(), 'utf8', 'base64'));
  const otherProtocol = (next) => async (args) => {
    args.request.headers['content-type'] = 'application/cbor';
    return recode(await next(args), 'base64', 'utf8');
  };
  w.ec2.middlewareStack.add(otherProtocol as never, { step: 'deserialize' });
  w.aws.inject({ effect: 'denied' });
  expect((await failure(runInstances(w.ec2, plain))).error.name).toBe('UnauthorizedOperation');
  expect(w.aws.requests).toHaveLength(1);
});

describe("whatever the SDK's own retries cover is retried", () => {
  const nested = (depth: number, cause: Error) => (depth ? nested(depth - 1, new Error('Outer', { cause })) : cause);
  const named = (name: string, fields = {}) => Object.assign(new Error('It failed.'), { name, ...fields });
  test.each([
    ...[...sdkCodes.THROTTLING_ERROR_CODES, ...sdkCodes.TRANSIENT_ERROR_CODES].map((code) => [code, named(code)]),
    ...[...sdkCodes.NODEJS_TIMEOUT_ERROR_CODES, ...sdkCodes.NODEJS_NETWORK_ERROR_CODES].map((code) => [
      code,
      nested(10, networkError(code)),
    ]),
    ...[429, ...sdkCodes.TRANSIENT_ERROR_STATUS_CODES].map((httpStatusCode) => [
      httpStatusCode,
      named('Odd', { $metadata: { httpStatusCode } }),
    ]),
    ['a retryable trait', named('Odd', { $retryable: {} })],
    ['a throttling trait', named('Odd', { $retryable: { throttling: true } })],
    ['a failed fetch', new TypeError('Failed to fetch')],
    ['an expired signature', named('InvalidSignatureException', { message: 'Signature expired: 20260101' })],
    ['new credentials', named('ExpiredToken', { $metadata: { httpStatusCode: 400, credentialsInvalidated: true } })],
  ])('%s', async (_, error) => {
    expect(isThrottlingError(error) || isTransientError(error)).toBeTruthy();
    const w = behind(world(), ({ count }) => (count < 3 ? Promise.reject(error) : undefined));
    expect((await success(runInstances(w.ec2, plain))).Instances).toHaveLength(1);
  });

  test("but not IAM's quota, which the SDK names like a throttle", async () => {
    const w = world({ profiles: ['web'] });
    const command = new AddRoleToInstanceProfileCommand({ InstanceProfileName: 'web', RoleName: 'web-role' });
    expect(await failure(plugged(w.iam).send(command))).toMatchObject({
      error: { name: 'LimitExceededException' },
      ms: 100,
    });
    const send = () => Promise.reject(named('LimitExceededException', { message: 'Cannot exceed quota for Roles' }));
    expect((await failure(runInstances({ send } as never, plain))).ms).toBe(0);
  });
});
