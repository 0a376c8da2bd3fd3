import type * as AS from '@aws-sdk/client-auto-scaling';
import { terminate } from './instance-state.js';
import { addInstance, admit, expand } from './launch.js';
import { findTemplate } from './templates.js';
import { AwsError, type GroupLaunch, type GroupRecord, type World } from './world.js';

export const FIRST_LAUNCH_MS = 2000;
export const RELAUNCH_MS = 30_000;
export const TERMINATION_MS = 20_000;

export const validationError = (message: string): AwsError => new AwsError('ValidationError', message);
export const notFound = (name: string): AwsError =>
  validationError(`AutoScalingGroup name not found - AutoScalingGroup '${name}' not found`);
export const shows = (world: World, { group }: GroupRecord): boolean =>
  Number(group.CreatedTime) + world.options.idDelayMs <= Date.now();

export function shownGroup(world: World, name = ''): GroupRecord {
  const state = world.groups.get(name);
  if (!state || !shows(world, state)) throw notFound(name);
  return state;
}

export const templateOf = (
  group: Partial<Pick<AS.AutoScalingGroup, 'LaunchTemplate' | 'MixedInstancesPolicy'>>,
): AS.LaunchTemplateSpecification =>
  group.LaunchTemplate ?? group.MixedInstancesPolicy?.LaunchTemplate?.LaunchTemplateSpecification ?? {};

export function checkTemplate(world: World, reference: AS.LaunchTemplateSpecification): void {
  try {
    admit(world, expand(world, { LaunchTemplate: reference }));
  } catch (error) {
    if (!(error instanceof AwsError)) throw error;
    throw validationError(`You must use a valid fully-formed launch template. ${error.message}`);
  }
}

export const described = (
  world: World,
  template?: AS.LaunchTemplateSpecification,
): AS.LaunchTemplateSpecification | undefined =>
  template && { Version: '$Default', ...template, ...findTemplate(world, template) };

/** Adds an instance to the group. If that fails, it gives nothing, and the group's newest activity says why. */
export function launchOne(
  world: World,
  state: GroupRecord,
  LaunchTemplate: AS.LaunchTemplateSpecification,
  at: number,
): GroupLaunch | undefined {
  const { group } = state;
  const activity: AS.Activity = {
    ActivityId: world.newId('activity'),
    AutoScalingGroupName: group.AutoScalingGroupName,
    Description: 'Launching a new EC2 instance.',
    Cause: 'An instance was started in response to a difference between desired and actual capacity.',
    StartTime: new Date(at),
    StatusCode: 'PreInService',
  };
  state.activities.unshift(activity);
  try {
    const fault = world.strike('ScalingActivity');
    if (typeof fault === 'object') throw new AwsError(fault.code, fault.message);
    const request = expand(world, { LaunchTemplate });
    const record = addInstance(world, request, admit(world, request, at), world.newId('r'), at);
    for (const { Key = '', Value = '', PropagateAtLaunch } of group.Tags ?? []) {
      if (PropagateAtLaunch) world.resources.get(record.instance.InstanceId ?? '')?.tags.set(Key, Value);
    }
    const { LaunchTemplateId, LaunchTemplateName } = findTemplate(world, LaunchTemplate);
    const launch = { record, activity, template: { LaunchTemplateId, LaunchTemplateName, ...request.LaunchTemplate } };
    state.launches.push(launch);
    return launch;
  } catch (error) {
    if (!(error instanceof AwsError)) throw error;
    activity.StatusCode = 'Failed';
    activity.StatusMessage = `${error.message.replace(/\.$/, '')}. Launching EC2 instance failed.`;
    return undefined;
  }
}

/** Takes an instance out of the group, and terminates it. */
export function removeOne(world: World, state: GroupRecord, launch: GroupLaunch, at: number): void {
  const { record, activity } = launch;
  state.launches = state.launches.filter((one) => one !== launch);
  terminate(record);
  const Description = `Terminating EC2 instance: ${record.instance.InstanceId}`;
  const ActivityId = world.newId('activity');
  activity.StatusCode = 'Successful';
  state.activities.unshift({ ...activity, ActivityId, Description, StartTime: new Date(at), StatusCode: 'InProgress' });
  state.shrunkAt = at + TERMINATION_MS;
}
