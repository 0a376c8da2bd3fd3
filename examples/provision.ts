// From a role and a security group to running instances and a group, and then the teardown. Each step comes straight
// after the one that it depends on, and the script never waits by itself.
//
//   npm start                                  on the simulator
//   npm start -- --aws ami-0123456789abcdef0   on the account and region of your SDK configuration
import { randomUUID } from 'node:crypto';
import { parseArgs } from 'node:util';
import { AutoScalingClient, DeleteAutoScalingGroupCommand } from '@aws-sdk/client-auto-scaling';
import * as EC2 from '@aws-sdk/client-ec2';
import * as IAM from '@aws-sdk/client-iam';
import {
  createAutoScalingGroup,
  createLaunchTemplate,
  getSettlePlugin,
  runInstances,
  type SettleEvent,
  type SettleOptions,
} from 'aws-settle';
import { createSimulator } from 'aws-settle/testing';

const { values, positionals } = parseArgs({ options: { aws: { type: 'boolean' } }, allowPositionals: true });
if (positionals.length !== (values.aws ? 1 : 0)) {
  console.error('Usage: npm start, or npm start -- --aws IMAGE_ID (an x86-64 AMI in your region)');
  process.exit(2);
}
const [ImageId = 'ami-12345678'] = positionals;
const delays = {
  propagationMs: 3000,
  iamDelayMs: 300,
  idDelayMs: 300,
  volumeDelayMs: 300,
  bootMs: 2000,
  releaseMs: 1500,
};
const config = values.aws
  ? {}
  : createSimulator({ region: 'cn-north-1', tagsAtLaunch: 'refused', latencyMs: 40, ...delays }).clientConfig;

const startedAt = Date.now();
const say = (text: string): void =>
  console.log(`${((Date.now() - startedAt) / 1000).toFixed(1).padStart(5)} s  ${text}`);

const undo: [what: string, action: () => Promise<unknown>][] = [];
const terminateLater = (InstanceIds: string[]): number =>
  undo.push([InstanceIds.join(', '), () => ec2.send(new EC2.TerminateInstancesCommand({ InstanceIds }))]);

function onEvent(event: SettleEvent): void {
  say(`  ${event.type.padEnd(13)} ${event.message}`);
  if (event.type === 'launched') terminateLater(event.instanceIds);
}

// One plugin for all the clients, so that each knows what the others have made. A teardown can take some minutes.
const [iam, ec2, autoScaling] = [new IAM.IAMClient(config), new EC2.EC2Client(config), new AutoScalingClient(config)];
const plugin = getSettlePlugin({ onEvent, propagationTimeoutMs: 600_000 });
iam.middlewareStack.use(plugin);
ec2.middlewareStack.use(plugin);
autoScaling.middlewareStack.use(plugin);

// Ctrl-C ends the waiting, and the teardown still runs.
const interrupt = new AbortController();
process.on('SIGINT', () => interrupt.abort());
const options: SettleOptions = { iam, onEvent, signal: interrupt.signal };

const name = `aws-settle-demo-${randomUUID().slice(0, 8)}`;
const region = await ec2.config.region();
const policy = (statement: object): string => JSON.stringify({ Version: '2012-10-17', Statement: [statement] });

async function createProfile(): Promise<void> {
  const Service = region.startsWith('cn-') ? 'ec2.amazonaws.com.cn' : 'ec2.amazonaws.com';
  const AssumeRolePolicyDocument = policy({ Effect: 'Allow', Principal: { Service }, Action: 'sts:AssumeRole' });
  const PolicyDocument = policy({ Effect: 'Allow', Action: 'ec2:DescribeTags', Resource: '*' });
  const [role, profile] = [{ RoleName: name }, { InstanceProfileName: name }];
  const [inline, both] = [
    { ...role, PolicyName: 'read-tags' },
    { ...role, ...profile },
  ];

  await iam.send(new IAM.CreateRoleCommand({ ...role, AssumeRolePolicyDocument }));
  undo.push(['the role', () => iam.send(new IAM.DeleteRoleCommand(role))]);
  await iam.send(new IAM.PutRolePolicyCommand({ ...inline, PolicyDocument }));
  undo.push(['the policy', () => iam.send(new IAM.DeleteRolePolicyCommand(inline))]);
  await iam.send(new IAM.CreateInstanceProfileCommand(profile));
  undo.push(['the profile', () => iam.send(new IAM.DeleteInstanceProfileCommand(profile))]);
  await iam.send(new IAM.AddRoleToInstanceProfileCommand(both));
  undo.push(['the role from the profile', () => iam.send(new IAM.RemoveRoleFromInstanceProfileCommand(both))]);
  say('Created the role, its policy and the instance profile.');
}

async function createSecurityGroup(): Promise<string> {
  const { GroupId = '' } = await ec2.send(new EC2.CreateSecurityGroupCommand({ GroupName: name, Description: name }));
  undo.push(['the security group', () => ec2.send(new EC2.DeleteSecurityGroupCommand({ GroupId }))]);
  const https = { IpProtocol: 'tcp', FromPort: 443, ToPort: 443, IpRanges: [{ CidrIp: '172.31.0.0/16' }] };
  await ec2.send(new EC2.AuthorizeSecurityGroupIngressCommand({ GroupId, IpPermissions: [https] }));
  say('Created the security group and its rule.');
  return GroupId;
}

async function launch(securityGroupId: string): Promise<void> {
  const machine = { ImageId, InstanceType: 't3.micro', IamInstanceProfile: { Name: name } } as const;
  const Tags = [{ Key: 'Name', Value: name }];
  const input: EC2.RunInstancesCommandInput = {
    ...machine,
    MinCount: 2,
    MaxCount: 2,
    SecurityGroupIds: [securityGroupId],
    TagSpecifications: [
      { ResourceType: 'instance', Tags },
      { ResourceType: 'volume', Tags },
    ],
  };

  await new EC2.EC2Client(config).send(new EC2.RunInstancesCommand(input)).then(
    ({ Instances = [] }) => {
      terminateLater(Instances.flatMap(({ InstanceId }) => InstanceId ?? []));
      say('The plain SDK call was lucky this time.');
    },
    (error: Error) => say(`The plain SDK call fails: ${error.message}`),
  );

  say('runInstances, with the same input:');
  const { Instances = [] } = await runInstances(ec2, input, { ...options, until: 'running' });
  const addresses = Instances.map(({ State, PublicIpAddress }) => `${State?.Name} at ${PublicIpAddress}`);
  say(`The instances have their profile and their tags, and are ${addresses.join(' and ')}.`);

  say('createLaunchTemplate and createAutoScalingGroup:');
  const [LaunchTemplate, group] = [{ LaunchTemplateName: name }, { AutoScalingGroupName: name }];
  await createLaunchTemplate(ec2, { ...LaunchTemplate, LaunchTemplateData: machine }, options);
  undo.push(['the launch template', () => ec2.send(new EC2.DeleteLaunchTemplateCommand(LaunchTemplate))]);
  const AvailabilityZones = [Instances[0]?.Placement?.AvailabilityZone ?? `${region}a`];
  const settings = { ...group, LaunchTemplate, MinSize: 1, MaxSize: 1, AvailabilityZones, Tags };
  await createAutoScalingGroup(autoScaling, settings, options);
  undo.push(['the group', () => autoScaling.send(new DeleteAutoScalingGroupCommand({ ...group, ForceDelete: true }))]);
}

function report(what: string, error: unknown): void {
  console.error(`${what}: ${String(error)}`);
  process.exitCode = 1;
}

/** Takes the steps back, last first. One that fails does not stop the others. */
async function tearDown(): Promise<void> {
  const [what, action] = undo.pop() ?? [];
  if (!action) return;
  await action().then(
    () => say(`Removed ${what}.`),
    (error) => report(`Could not remove ${what}`, error),
  );
  await tearDown();
}

console.log(
  values.aws
    ? `On AWS, in ${region}. This costs money until it has cleaned up, and needs a default VPC.`
    : `On the simulator, as a ${region} that refuses tags at launch. No AWS account is used.`,
);
console.log(`It will create, and then delete, all named ${name}: a role, an instance profile, a security group,`);
console.log('2 t3.micro instances (4 if the plain SDK call passes), a launch template and a group of 1.\n');
try {
  await createProfile();
  await launch(await createSecurityGroup());
} catch (error) {
  report(`Failed; look for anything still named ${name}`, error);
}
await tearDown();
