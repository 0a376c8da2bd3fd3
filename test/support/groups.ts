import { DescribeAutoScalingGroupsCommand, DescribeInstanceRefreshesCommand } from '@aws-sdk/client-auto-scaling';
import { CreateLaunchTemplateVersionCommand } from '@aws-sdk/client-ec2';
import { createAutoScalingGroup, createLaunchTemplate } from 'aws-settle';
import type { SimulatorOptions } from 'aws-settle/testing';
import { success, type World, world } from './world.js';

export const group = {
  AutoScalingGroupName: 'web',
  LaunchTemplate: { LaunchTemplateName: 'base' },
  MinSize: 2,
  MaxSize: 4,
};

/** A world with the launch template of `group`, whose profile is `web`, and an empty request log. */
export async function groupWorld(options: SimulatorOptions = {}) {
  const w = world({ profiles: ['web'], propagationMs: 0, ...options });
  const LaunchTemplateData = { ImageId: 'ami-12345678', IamInstanceProfile: { Name: 'web' } };
  await success(createLaunchTemplate(w.ec2, { LaunchTemplateName: 'base', LaunchTemplateData }));
  w.aws.requests.length = 0;
  return w;
}

export const WEB = { AutoScalingGroupName: 'web' };
export const atVersion = (Version: string) => ({ LaunchTemplate: { ...group.LaunchTemplate, Version } });

/** A world whose group runs version 1 of its template. Versions 2 and 3 exist too. */
export async function refreshWorld(settings: object = {}, options: SimulatorOptions = {}) {
  const w = await groupWorld(options);
  for (const KeyName of ['two', 'three']) {
    const version = { ...group.LaunchTemplate, SourceVersion: '1', LaunchTemplateData: { KeyName } };
    await success(w.ec2.send(new CreateLaunchTemplateVersionCommand(version)));
  }
  await success(
    createAutoScalingGroup(w.autoScaling, { ...group, ...atVersion('1'), ...settings }, { until: 'running' }),
  );
  w.aws.requests.length = 0;
  return w;
}

/** The template versions of the instances that are not terminated. */
export const liveVersions = ({ aws }: Pick<World, 'aws'>) =>
  aws
    .instances()
    .filter(({ State }) => State?.Name !== 'terminated')
    .map(({ InstanceId }) => aws.tagsOf(InstanceId)['aws:ec2launchtemplate:version'])
    .sort();

export const describeGroup = async ({ autoScaling }: Pick<World, 'autoScaling'>) =>
  (await success(autoScaling.send(new DescribeAutoScalingGroupsCommand({ AutoScalingGroupNames: ['web'] }))))
    .AutoScalingGroups![0];

export const refreshesOf = async ({ autoScaling }: Pick<World, 'autoScaling'>) =>
  (await success(autoScaling.send(new DescribeInstanceRefreshesCommand(WEB)))).InstanceRefreshes!;
