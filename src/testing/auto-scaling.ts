import type * as AS from '@aws-sdk/client-auto-scaling';
import { terminate } from './instance-state.js';
import { addInstance, admit, expand } from './launch.js';
import { list } from './listing.js';
import { zonesOf } from './network.js';
import { findTemplate } from './templates.js';
import { type Actions, AwsError, type GroupRecord, type World } from './world.js';

const FIRST_LAUNCH_MS = 2000;
const RELAUNCH_MS = 30_000;
const TERMINATION_MS = 20_000;

const templateOf = (
  group: Partial<Pick<AS.AutoScalingGroup, 'LaunchTemplate' | 'MixedInstancesPolicy'>>,
): AS.LaunchTemplateSpecification =>
  group.LaunchTemplate ?? group.MixedInstancesPolicy?.LaunchTemplate?.LaunchTemplateSpecification ?? {};

/** A mixed group launches only its first override. */
const weightOf = (group: AS.AutoScalingGroup): string | undefined =>
  group.MixedInstancesPolicy?.LaunchTemplate?.Overrides?.[0]?.WeightedCapacity;

const wantedBy = (group: AS.AutoScalingGroup): number =>
  Math.ceil((group.DesiredCapacity ?? 0) / Number(weightOf(group) ?? 1));

function launchOne(world: World, state: GroupRecord): void {
  const { group, nextLaunchAt: at } = state;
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
    const request = expand(world, { LaunchTemplate: templateOf(group) });
    const record = addInstance(world, request, admit(world, request, at), world.newId('r'), at);
    for (const { Key = '', Value = '', PropagateAtLaunch } of group.Tags ?? []) {
      if (PropagateAtLaunch) world.resources.get(record.instance.InstanceId ?? '')?.tags.set(Key, Value);
    }
    state.launches.push({ record, activity });
  } catch (error) {
    if (!(error instanceof AwsError)) throw error;
    activity.StatusCode = 'Failed';
    activity.StatusMessage = `${error.message.replace(/\.$/, '')}. Launching EC2 instance failed.`;
    state.nextLaunchAt += RELAUNCH_MS;
  }
}

/** Does what the groups would have done since anyone last looked. */
export function advanceGroups(world: World): void {
  for (const [name, state] of world.groups) {
    const { group, launches, goneAt } = state;
    if (goneAt !== undefined) {
      if (goneAt <= Date.now()) world.groups.delete(name);
      continue;
    }
    while (launches.length < wantedBy(group) && state.nextLaunchAt <= Date.now()) launchOne(world, state);
    for (const { record, activity } of launches) if (record.runsAt <= Date.now()) activity.StatusCode = 'Successful';
    if (Date.now() < (state.shrunkAt ?? 0)) continue;
    for (const activity of state.activities)
      if (activity.StatusCode === 'InProgress') activity.StatusCode = 'Successful';
  }
}

const validationError = (message: string): AwsError => new AwsError('ValidationError', message);
const notFound = (name: string): AwsError =>
  validationError(`AutoScalingGroup name not found - AutoScalingGroup '${name}' not found`);
const shows = (world: World, { group }: GroupRecord): boolean =>
  Number(group.CreatedTime) + world.options.idDelayMs <= Date.now();

function checkTemplate(world: World, reference: AS.LaunchTemplateSpecification): void {
  try {
    admit(world, expand(world, { LaunchTemplate: reference }));
  } catch (error) {
    if (!(error instanceof AwsError)) throw error;
    throw validationError(`You must use a valid fully-formed launch template. ${error.message}`);
  }
}

const described = (
  world: World,
  template?: AS.LaunchTemplateSpecification,
): AS.LaunchTemplateSpecification | undefined =>
  template && { Version: '$Default', ...template, ...findTemplate(world, template) };

function update(world: World, input: AS.UpdateAutoScalingGroupType): void {
  const { AutoScalingGroupName: name = '' } = input;
  const state = world.groups.get(name);
  if (!state || !shows(world, state)) throw notFound(name);
  if (state.goneAt !== undefined)
    throw validationError('The AutoScaling group may not be modified while it is pending delete');
  if (input.LaunchTemplate ?? input.MixedInstancesPolicy) checkTemplate(world, templateOf(input));
  const group = {
    ...state.group,
    ...input,
    LaunchTemplate: described(world, input.LaunchTemplate) ?? state.group.LaunchTemplate,
  };
  const { MinSize = 0, MaxSize = 0, DesiredCapacity = 0 } = group;
  group.DesiredCapacity = Math.max(MinSize, Math.min(MaxSize, DesiredCapacity));
  if (MinSize > MaxSize || (input.DesiredCapacity ?? group.DesiredCapacity) !== group.DesiredCapacity) {
    throw validationError(
      `Desired capacity:${DesiredCapacity} must be between the specified min size:${MinSize} and max size:${MaxSize}`,
    );
  }
  state.group = group;
  state.nextLaunchAt = Math.max(state.nextLaunchAt, Date.now() + FIRST_LAUNCH_MS);
  for (const { record, activity } of state.launches.splice(wantedBy(group))) {
    terminate(record);
    const Description = `Terminating EC2 instance: ${record.instance.InstanceId}`;
    const ActivityId = world.newId('activity');
    activity.StatusCode = 'Successful';
    state.activities.unshift({ ...activity, ActivityId, Description, StartTime: new Date(), StatusCode: 'InProgress' });
    state.shrunkAt = Date.now() + TERMINATION_MS;
  }
}

function view({ group, launches, goneAt }: GroupRecord): Pick<AS.AutoScalingGroup, 'Tags'> {
  const Instances = launches.map(({ record, activity }) => ({
    InstanceId: record.instance.InstanceId,
    LifecycleState: activity.StatusCode === 'Successful' ? 'InService' : 'Pending',
    HealthStatus: record.death ? 'Unhealthy' : 'Healthy',
    WeightedCapacity: weightOf(group),
  }));
  const DesiredCapacityType = group.DesiredCapacityType === 'units' ? undefined : group.DesiredCapacityType;
  const Status = goneAt === undefined ? undefined : 'Delete in progress';
  return Object.assign({ ...group }, { Instances, DesiredCapacityType, Status });
}

export const autoScalingActions: Actions = {
  CreateAutoScalingGroup(world, input: AS.CreateAutoScalingGroupType) {
    const { AutoScalingGroupName: name = '', LaunchTemplate } = input;
    const namesake = world.groups.get(name);
    if (namesake) {
      const message = `AutoScalingGroup by this name already exists - A group with the name ${name} already exists`;
      const deleting =
        ' and is pending delete.  Please wait until Autoscaling completes the deletion process before creating another group with the same name.';
      throw new AwsError('AlreadyExists', namesake.goneAt === undefined ? message : message + deleting);
    }
    if (input.LaunchConfigurationName ?? input.InstanceId) {
      throw new AwsError('NotSimulated', 'The simulator launches groups only from launch templates.');
    }
    checkTemplate(world, templateOf(input));
    const group = {
      DesiredCapacity: input.MinSize,
      DefaultCooldown: 300,
      HealthCheckType: 'EC2',
      AvailabilityZones: zonesOf(world, input.VPCZoneIdentifier?.split(',') ?? ['']),
      ...input,
      LaunchTemplate: described(world, LaunchTemplate),
      CreatedTime: new Date(),
    };
    world.groups.set(name, { group, launches: [], activities: [], nextLaunchAt: Date.now() + FIRST_LAUNCH_MS });
  },
  DeleteAutoScalingGroup(world, { AutoScalingGroupName: name = '', ForceDelete }: AS.DeleteAutoScalingGroupType) {
    const state = world.groups.get(name);
    if (!state) throw notFound(name);
    if (Date.now() < (state.shrunkAt ?? 0) && !ForceDelete) {
      const message =
        'You cannot delete an AutoScalingGroup while there are scaling activities in progress for that group.';
      throw new AwsError('ScalingActivityInProgress', message);
    }
    if (state.launches.length > 0 && !ForceDelete) {
      throw new AwsError(
        'ResourceInUse',
        'You cannot delete an AutoScalingGroup while there are instances still in the group.',
      );
    }
    state.launches.forEach(({ record }) => terminate(record));
    state.goneAt ??= Date.now() + TERMINATION_MS;
  },
  UpdateAutoScalingGroup: update,
  SetDesiredCapacity: (world, { AutoScalingGroupName, DesiredCapacity }: AS.SetDesiredCapacityType) =>
    update(world, { AutoScalingGroupName, DesiredCapacity }),
  DescribeAutoScalingGroups(world, input: AS.AutoScalingGroupNamesType) {
    const { AutoScalingGroupNames: names = [], MaxRecords: MaxResults = 50 } = input;
    if (names.length > MaxResults)
      throw validationError('The number of group names that may be passed in is limited to 50');
    const groups = (names.length > 0 ? names : [...world.groups.keys()])
      .flatMap((name) => world.groups.get(name) ?? [])
      .filter((state) => shows(world, state));
    return list(world, 'AutoScalingGroups', groups.map(view), { ...input, MaxResults });
  },
  DescribeScalingActivities(world, input: AS.DescribeScalingActivitiesType) {
    const activities = world.groups.get(input.AutoScalingGroupName ?? '')?.activities ?? [];
    return list(world, 'Activities', activities, { ...input, MaxResults: input.MaxRecords ?? 100 });
  },
};
