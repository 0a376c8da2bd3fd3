import type * as AS from '@aws-sdk/client-auto-scaling';
import {
  acceptSource,
  FIRST_LAUNCH_MS,
  hasSource,
  notFound,
  removeOne,
  shownGroup,
  shows,
  TERMINATION_MS,
  validationError,
} from './group-launches.js';
import { terminate } from './instance-state.js';
import { list } from './listing.js';
import { zonesOf } from './network.js';
import { wantedBy, weightOf } from './scaling.js';
import { type Actions, AwsError, type GroupRecord, type World } from './world.js';

function update(world: World, input: AS.UpdateAutoScalingGroupType): void {
  const state = shownGroup(world, input.AutoScalingGroupName);
  if (state.goneAt !== undefined)
    throw validationError('The AutoScaling group may not be modified while it is pending delete');
  const group = { ...state.group, ...input, ...(hasSource(input) && acceptSource(world, input)) };
  const { MinSize = 0, MaxSize = 0, DesiredCapacity = 0 } = group;
  group.DesiredCapacity = Math.max(MinSize, Math.min(MaxSize, DesiredCapacity));
  if (MinSize > MaxSize || (input.DesiredCapacity ?? group.DesiredCapacity) !== group.DesiredCapacity) {
    throw validationError(
      `Desired capacity:${DesiredCapacity} must be between the specified min size:${MinSize} and max size:${MaxSize}`,
    );
  }
  state.group = group;
  state.nextLaunchAt = Math.max(state.nextLaunchAt, Date.now() + FIRST_LAUNCH_MS);
  for (const launch of state.launches.slice(Math.max(0, wantedBy(state)))) removeOne(world, state, launch, Date.now());
}

function view({ group, launches, goneAt }: GroupRecord): Pick<AS.AutoScalingGroup, 'Tags'> {
  const Instances = launches.map(({ record, activity, template }) => ({
    InstanceId: record.instance.InstanceId,
    LaunchTemplate: template,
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
    const { AutoScalingGroupName: name = '' } = input;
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
    const group = {
      DesiredCapacity: input.MinSize,
      DefaultCooldown: 300,
      HealthCheckType: 'EC2',
      AvailabilityZones: zonesOf(world, input.VPCZoneIdentifier?.split(',') ?? ['']),
      ...input,
      ...acceptSource(world, input),
      CreatedTime: new Date(),
    };
    world.groups.set(name, {
      group,
      hooks: input.LifecycleHookSpecificationList ?? [],
      refreshes: [],
      launches: [],
      activities: [],
      nextLaunchAt: Date.now() + FIRST_LAUNCH_MS,
    });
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
  DescribeLifecycleHooks: (world, { AutoScalingGroupName, LifecycleHookNames }: AS.DescribeLifecycleHooksType) => ({
    LifecycleHooks: shownGroup(world, AutoScalingGroupName)
      .hooks.filter(({ LifecycleHookName = '' }) => LifecycleHookNames?.includes(LifecycleHookName) ?? true)
      .map((hook) => ({ AutoScalingGroupName, HeartbeatTimeout: 3600, DefaultResult: 'ABANDON', ...hook })),
  }),
  DescribeScalingActivities(world, input: AS.DescribeScalingActivitiesType) {
    const activities = world.groups.get(input.AutoScalingGroupName ?? '')?.activities ?? [];
    return list(world, 'Activities', activities, { ...input, MaxResults: input.MaxRecords ?? 100 });
  },
};
