import type * as AS from '@aws-sdk/client-auto-scaling';
import { terminateAt } from './instance-state.js';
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

/** What a group, a request or a desired configuration launches from. */
export type Source = AS.DesiredConfiguration;

export const templateOf = (source: Source): AS.LaunchTemplateSpecification =>
  source.LaunchTemplate ?? source.MixedInstancesPolicy?.LaunchTemplate?.LaunchTemplateSpecification ?? {};

export function checkTemplate(world: World, reference: AS.LaunchTemplateSpecification): void {
  try {
    admit(world, expand(world, { LaunchTemplate: reference }));
  } catch (error) {
    if (!(error instanceof AwsError)) throw error;
    throw validationError(`You must use a valid fully-formed launch template. ${error.message}`);
  }
}

/** Checks what a request launches from, and gives that as Describe shows it: the template has its id and its name. */
export function acceptSource(world: World, source: Source): Source {
  const given = templateOf(source);
  if (given.LaunchTemplateId && given.LaunchTemplateName) {
    throw validationError('Valid requests must contain either launchTemplateId or LaunchTemplateName');
  }
  checkTemplate(world, given);
  const { LaunchTemplateId, LaunchTemplateName } = findTemplate(world, given);
  const template = { LaunchTemplateId, LaunchTemplateName, Version: given.Version ?? '$Default' };
  const { LaunchTemplate, MixedInstancesPolicy: policy } = source;
  return LaunchTemplate
    ? { LaunchTemplate: template, MixedInstancesPolicy: undefined }
    : {
        LaunchTemplate: undefined,
        MixedInstancesPolicy: {
          ...policy,
          LaunchTemplate: { ...policy?.LaunchTemplate, LaunchTemplateSpecification: template },
        },
      };
}

export const hasSource = (source: Source = {}): boolean =>
  Boolean(source.LaunchTemplate ?? source.MixedInstancesPolicy);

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
    const own = { Key: 'aws:autoscaling:groupName', Value: group.AutoScalingGroupName, PropagateAtLaunch: true };
    for (const { Key = '', Value = '', PropagateAtLaunch } of [...(group.Tags ?? []), own]) {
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
  terminateAt(record, at);
  const Description = `Terminating EC2 instance: ${record.instance.InstanceId}`;
  const ActivityId = world.newId('activity');
  activity.StatusCode = 'Successful';
  state.activities.unshift({ ...activity, ActivityId, Description, StartTime: new Date(at), StatusCode: 'InProgress' });
  state.shrunkAt = at + TERMINATION_MS;
}
