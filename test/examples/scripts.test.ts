import { readFileSync } from 'node:fs';
import { RunInstancesCommand } from '@aws-sdk/client-ec2';
import { LambdaClient } from '@aws-sdk/client-lambda';
import * as settle from 'aws-settle';
import { expect, onTestFinished, test, vi } from 'vitest';
import { deployFunction } from '../../examples/deploy-function.js';
import { reply } from '../support/proxy.js';
import { jsonError, SELF_CONTAINED } from '../support/services.js';
import { success, useVirtualTime, world } from '../support/world.js';

useVirtualTime();

/** What an example prints, with `changes` made to the library. */
async function run(name: string, changes = {}) {
  vi.resetModules();
  vi.doMock('aws-settle', () => ({ ...settle, ...changes }));
  onTestFinished(
    () => (vi.doUnmock('aws-settle'), void process.removeAllListeners('SIGINT'), void (process.exitCode = 0)),
  );
  const spies = [vi.spyOn(console, 'log'), vi.spyOn(console, 'error')].map((spy) => spy.mockImplementation(() => {}));
  const rest = process.argv.splice(2);
  onTestFinished(() => (spies.forEach((spy) => spy.mockRestore()), void process.argv.push(...rest)));
  await success(import(`../../examples/${name}.ts`));
  return { printed: spies[0].mock.calls.join('\n'), errors: spies[1].mock.calls.join('\n') };
}

test('the demo shows the plain call failing, then a tagged launch and a group, and cleans up', async () => {
  const { printed, errors } = await run('demo');
  expect(errors).toBe('');
  expect(printed).toContain('are running at 198.');
  expect(printed).toMatch(
    /plain SDK call fails[^]*retry[^]*tag-fallback[^]*launched[^]*Tagged volume[^]*group-created[^]*Removed the role\.$/,
  );
});

test('keep-instance keeps a matching instance, and reports a changed one', async () => {
  expect((await run('keep-instance')).printed).toMatch(
    /it matches[^]*has changed:\n.*VolumeSize: asked for 30, found 100$/,
  );
});

/** The plugin, on every call but one. */
const pluginExcept = (operation: string) => ({
  getSettlePlugin: (options) => ({
    applyToStack(stack) {
      const unless = (middleware) => (next, context) =>
        context.commandName === `${operation}Command` ? next : middleware(next, context);
      settle.getSettlePlugin(options).applyToStack({
        add: (middleware, place) => stack.add(unless(middleware), place),
        addRelativeTo: (middleware, place) => stack.addRelativeTo(unless(middleware), place),
      });
    },
  }),
});
const bareLaunch = { runInstances: (ec2, input) => ec2.send(new RunInstancesCommand(input)) };

test.each([
  ['a new role', pluginExcept('PutRolePolicy'), /NoSuchEntity/],
  ['a new security group', pluginExcept('AuthorizeSecurityGroupIngress'), /InvalidGroup\.NotFound/],
  ['a new profile', { ...pluginExcept('RunInstances'), ...bareLaunch }, /Invalid IAM Instance Profile/],
  ['refused tags', bareLaunch, /Specifying tags during instance launch/],
  [
    'a pending instance',
    { runInstances: (ec2, input, options) => settle.runInstances(ec2, input, { ...options, until: undefined }) },
    /pending at undefined/,
  ],
  ['a security group that is still held', pluginExcept('DeleteSecurityGroup'), /DependencyViolation/],
])('without the library, provision loses the race with %s', async (_, changes, symptom) => {
  const { printed, errors } = await run('demo', changes);
  expect(errors || printed.match(/^.*their tags, and are.*$/m)?.[0]).toMatch(symptom);
});

test.each(['provision', 'deploy-function'])('%s has no sleep, loop or retry of its own', (name) => {
  expect(readFileSync(`examples/${name}.ts`, 'utf8')).not.toMatch(/setTimeout|\b(for|while) \(|p-retry|maxWaitTime/);
});

test('deploy-function gets through a new role, a pending function and updates in progress, and invokes the new code', async () => {
  const log = new Set<string>();
  const roleReadyAt = Date.now() + 8000;
  let busy = { until: 0, words: '' };
  async function handle({ method, path }: { method: string; path: string }) {
    const step = `${method} ${path.split('/').at(-1)}`;
    const isBusy = Date.now() < busy.until;
    if (method === 'GET')
      return reply(200, JSON.stringify({ Configuration: { LastUpdateStatus: isBusy ? 'InProgress' : 'Successful' } }));
    // During an update, Lambda runs the old code.
    if (step === 'POST invocations') return reply(200, isBusy ? '"old"' : '"hello"');
    const refusal =
      Date.now() < roleReadyAt
        ? jsonError(
            400,
            'InvalidParameterValueException',
            'The role defined for the function cannot be assumed by Lambda.',
          )
        : isBusy &&
          jsonError(409, 'ResourceConflictException', `The operation cannot be performed at this time. ${busy.words}`);
    log.add(`${step}: ${refusal ? 'refused' : 'ok'}`);
    if (refusal) return refusal;
    const words =
      method === 'POST'
        ? 'The function is currently in the following state: Pending'
        : 'An update is in progress for resource: f';
    busy = { until: Date.now() + 4000, words };
    return reply(200, '{}');
  }
  const lambda = new LambdaClient({ ...SELF_CONTAINED, requestHandler: { handle } as never });
  expect(await success(deployFunction('f', Buffer.from('zip'), world().iam, lambda))).toBe('"hello"');
  const steps = ['POST functions', 'PUT configuration', 'PUT code'];
  expect([...log]).toEqual(steps.flatMap((step) => [`${step}: refused`, `${step}: ok`]));
});
