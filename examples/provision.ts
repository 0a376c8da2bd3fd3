// From a role and a security group to running instances and a group, and then the teardown. Each step comes straight
// after the one that it depends on, and the script never waits by itself. `npm start` runs it, through demo.ts.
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

type Undo = [what: string, action: () => Promise<unknown>];

const policy = (statement: object): string => JSON.stringify({ Version: '2012-10-17', Statement: [statement] });

/** Takes the steps back, last first. One that fails does not stop the others. */
async function tearDown([step, ...earlier]: Undo[]): Promise<void> {
  if (!step) return;
  const [what, action] = step;
  try {
    await action();
    console.log(`Removed ${what}.`);
  } catch (error) {
    console.error(`Could not remove ${what}: ${String(error)}`);
    process.exitCode = 1;
  }
  await tearDown(earlier);
}

export async function provision(
  name: string,
  ImageId: string,
  config: object = {},
  signal?: AbortSignal,
): Promise<void> {
  const [iam, ec2, autoScaling] = [new IAM.IAMClient(config), new EC2.EC2Client(config), new AutoScalingClient(config)];
  const undo: Undo[] = [];
  const onEvent = (event: SettleEvent): void => {
    console.log(`  ${event.type.padEnd(13)} ${event.message}`);
    // The event comes even if the call fails afterwards.
    if (event.type !== 'launched') return;
    undo.unshift([
      'the instances',
      () => ec2.send(new EC2.TerminateInstancesCommand({ InstanceIds: event.instanceIds })),
    ]);
  };
  const options: SettleOptions = { iam, onEvent, signal };

  // One plugin for all the clients, so that each knows what the others have made.
  const plugin = getSettlePlugin({ onEvent, teardownTimeoutMs: 600_000 });
  iam.middlewareStack.use(plugin);
  ec2.middlewareStack.use(plugin);
  autoScaling.middlewareStack.use(plugin);

  try {
    const region = await ec2.config.region();
    const Service = region.startsWith('cn-') ? 'ec2.amazonaws.com.cn' : 'ec2.amazonaws.com';
    const AssumeRolePolicyDocument = policy({ Effect: 'Allow', Principal: { Service }, Action: 'sts:AssumeRole' });
    const role = { RoleName: name };
    await iam.send(new IAM.CreateRoleCommand({ ...role, AssumeRolePolicyDocument }));
    undo.unshift(['the role', () => iam.send(new IAM.DeleteRoleCommand(role))]);

    const PolicyDocument = policy({ Effect: 'Allow', Action: 'ec2:DescribeTags', Resource: '*' });
    const inline = { ...role, PolicyName: 'read-tags' };
    await iam.send(new IAM.PutRolePolicyCommand({ ...inline, PolicyDocument }));
    undo.unshift(['the policy', () => iam.send(new IAM.DeleteRolePolicyCommand(inline))]);

    const profile = { InstanceProfileName: name };
    await iam.send(new IAM.CreateInstanceProfileCommand(profile));
    undo.unshift(['the profile', () => iam.send(new IAM.DeleteInstanceProfileCommand(profile))]);
    const both = { ...role, ...profile };
    await iam.send(new IAM.AddRoleToInstanceProfileCommand(both));
    undo.unshift(['the role from the profile', () => iam.send(new IAM.RemoveRoleFromInstanceProfileCommand(both))]);
    console.log('Created the role, its policy and the instance profile.');

    const { GroupId = '' } = await ec2.send(new EC2.CreateSecurityGroupCommand({ GroupName: name, Description: name }));
    undo.unshift(['the security group', () => ec2.send(new EC2.DeleteSecurityGroupCommand({ GroupId }))]);
    const https = { IpProtocol: 'tcp', FromPort: 443, ToPort: 443, IpRanges: [{ CidrIp: '172.31.0.0/16' }] };
    await ec2.send(new EC2.AuthorizeSecurityGroupIngressCommand({ GroupId, IpPermissions: [https] }));
    console.log('Created the security group and its rule.');

    const machine = { ImageId, InstanceType: 't3.micro', IamInstanceProfile: { Name: name } } as const;
    const Tags = [{ Key: 'Name', Value: name }];
    const TagSpecifications: EC2.TagSpecification[] = [
      { ResourceType: 'instance', Tags },
      { ResourceType: 'volume', Tags },
    ];
    const input = { ...machine, MinCount: 2, MaxCount: 2, SecurityGroupIds: [GroupId], TagSpecifications };
    const { Instances } = await runInstances(ec2, input, { ...options, until: 'running' });
    const addresses = Instances.map(({ State, PublicIpAddress }) => `${State?.Name} at ${PublicIpAddress}`);
    console.log(`The instances have their profile and their tags, and are ${addresses.join(' and ')}.`);

    const LaunchTemplate = { LaunchTemplateName: name };
    await createLaunchTemplate(ec2, { ...LaunchTemplate, LaunchTemplateData: machine }, options);
    undo.unshift(['the launch template', () => ec2.send(new EC2.DeleteLaunchTemplateCommand(LaunchTemplate))]);

    const group = { AutoScalingGroupName: name };
    const AvailabilityZones = [Instances[0]?.Placement?.AvailabilityZone ?? `${region}a`];
    await createAutoScalingGroup(
      autoScaling,
      { ...group, LaunchTemplate, MinSize: 1, MaxSize: 1, AvailabilityZones, Tags },
      options,
    );
    undo.unshift([
      'the group',
      () => autoScaling.send(new DeleteAutoScalingGroupCommand({ ...group, ForceDelete: true })),
    ]);
  } finally {
    await tearDown(undo);
  }
}
