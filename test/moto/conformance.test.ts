// The mode for a real account, as a user would run it. It has only ever been run against moto.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { AutoScalingClient, DescribeAutoScalingGroupsCommand } from '@aws-sdk/client-auto-scaling';
import * as EC2 from '@aws-sdk/client-ec2';
import * as IAM from '@aws-sdk/client-iam';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { QUESTIONS } from '../conformance/questions.js';
import { TABLE } from '../conformance/table.js';
import { environmentFor } from '../support/http.js';
import { ec2Refusal, startMoto } from './server.js';

let moto: Awaited<ReturnType<typeof startMoto>>;
beforeAll(async () => void (moto = await startMoto()));
afterAll(() => moto?.stop());
beforeEach(() => moto.reset());

function start(answer: string) {
  const args = ['--no-warnings', '--import', 'tsx', 'test/conformance/run.ts', '--aws', 'ami-1e749f67'];
  const child = spawn(process.execPath, args, { env: environmentFor(moto.url) });
  let [output, report] = ['', ''];
  child.stdout.on('data', (chunk) => (report += chunk));
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
  child.stdin.end(answer);
  return { child, ended: once(child, 'close').then(([code]) => ({ code, output, report })) };
}

async function leftOver() {
  moto.proxy.interfere = () => undefined;
  const config = {
    endpoint: moto.url,
    region: 'us-east-1',
    credentials: { accessKeyId: 'dummy', secretAccessKey: 'dummy' },
  };
  const [ec2, iam] = [new EC2.EC2Client(config), new IAM.IAMClient(config)];
  const Filters = [{ Name: 'instance-state-name', Values: ['pending', 'running', 'stopping', 'stopped'] }];
  const all = await Promise.all([
    ec2.send(new EC2.DescribeInstancesCommand({ Filters })),
    ec2.send(new EC2.DescribeSecurityGroupsCommand({})),
    ec2.send(new EC2.DescribeKeyPairsCommand({})),
    ec2.send(new EC2.DescribeLaunchTemplatesCommand({})),
    iam.send(new IAM.ListRolesCommand({})),
    iam.send(new IAM.ListInstanceProfilesCommand({})),
    iam.send(new IAM.ListPoliciesCommand({ Scope: 'Local' })),
    new AutoScalingClient(config).send(new DescribeAutoScalingGroupsCommand({})),
  ]);
  return JSON.stringify(all).match(/aws-settle-check-[\w-]+|"i-\w+/gi) ?? [];
}

test('moto agrees with every row, except where the row says that it is wrong', async () => {
  const { output, report } = await start('yes\n').ended;
  expect(output.split('\n').filter((line) => /^(held|FAILED)/.test(line))).toEqual(
    TABLE.map(({ claim, expected, motoWronglyGives }) =>
      motoWronglyGives ? `FAILED  ${claim}: expected ${expected}, saw ${motoWronglyGives}` : `held    ${claim}`,
    ),
  );
  for (const question of Object.keys(QUESTIONS)) expect(output).toContain(question);
  expect(output).toContain('Everything was removed.');
  expect(report).not.toContain('123456789012');
  expect(await leftOver()).toEqual([]);
});

test.each(['no\n', '\n', ''])(
  'it shows the account and what it would create, and changes nothing after the answer %j',
  async (answer) => {
    const actions: unknown[] = [];
    moto.proxy.interfere = (parameters) => void actions.push(parameters.get('Action'));
    const { code, output } = await start(answer).ended;
    expect(output).toMatch(/account 123456789012[^]*will create[^]*Type yes[^]*Nothing was created/);
    expect(code).toBe(2);
    expect(actions).toEqual(['GetCallerIdentity']);
  },
);

test('it cleans up after Ctrl-C, pressed twice with a launch in flight', async () => {
  const { child, ended } = start('yes\n');
  moto.proxy.interfere = (parameters) =>
    void (/^(Run|Terminate)Instances$/.test(parameters.get('Action')!) && child.kill('SIGINT'));
  expect(await ended).toMatchObject({
    code: 1,
    output: expect.stringMatching(/Everything was removed[^]*were not tried/),
  });
  expect(await leftOver()).toEqual([]);
});

test('it cleans up after a denial, and keeps the account out of the report', async () => {
  const denial = ec2Refusal('UnauthorizedOperation', 'User: arn:aws:iam::123456789012:user/me is not authorized');
  moto.proxy.interfere = (parameters) => (parameters.get('Action') === 'RunInstances' ? denial : undefined);
  const { code, report } = await start('yes\n').ended;
  expect(code).toBe(1);
  expect(report).toContain('Stopped by UnauthorizedOperation');
  expect(report).not.toContain('123456789012');
  expect(await leftOver()).toEqual([]);
});
