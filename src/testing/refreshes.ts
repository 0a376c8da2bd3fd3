import type * as AS from '@aws-sdk/client-auto-scaling';
import {
  acceptSource,
  checkTemplate,
  FIRST_LAUNCH_MS,
  hasSource,
  shownGroup,
  templateOf,
  validationError,
} from './group-launches.js';
import { list } from './listing.js';
import { activeIn, rollBack } from './refresh-steps.js';
import { findVersion } from './templates.js';
import { type Actions, AwsError, type GroupRecord, type RefreshRecord, type World } from './world.js';

/** Only with a maximum, and a minimum that leaves no instance to spare. In a maintenance policy, -1 means "not set". */
function launchesFirst(group: AS.AutoScalingGroup, preferences: AS.RefreshPreferences = {}): boolean {
  const [min = 90, max] = (['MinHealthyPercentage', 'MaxHealthyPercentage'] as const).map((name) =>
    [preferences[name], group.InstanceMaintenancePolicy?.[name]].find((value) => Number(value) >= 0),
  );
  const { DesiredCapacity: size = 0 } = group;
  return max !== undefined && Math.ceil((size * min) / 100) >= size;
}

/** A rollback needs to know what the group ran before, so that must be a numbered version with an image of its own. */
function canGoBack(world: World, { group }: GroupRecord): boolean {
  const template = templateOf(group);
  return Number(template.Version) > 0 && !findVersion(world, template).data.ImageId?.startsWith('resolve:ssm:');
}
const NO_WAY_BACK =
  'A rollback needs a desired configuration, and a group that is not on $Latest, $Default or an image from a parameter.';

function checkPreferences(
  world: World,
  state: GroupRecord,
  { Preferences = {}, DesiredConfiguration }: AS.StartInstanceRefreshType,
): void {
  const { AutoRollback, MinHealthyPercentage, MaxHealthyPercentage } = Preferences;
  if (MaxHealthyPercentage !== undefined && MinHealthyPercentage === undefined) {
    throw validationError('MaxHealthyPercentage needs a MinHealthyPercentage.');
  }
  if (AutoRollback && !hasSource(DesiredConfiguration)) {
    throw validationError(
      "The request isn't valid. The AutoRollback parameter cannot be set to true when the DesiredConfiguration parameter is empty. Set AutoRollback to false or specify a desired configuration and try again.",
    );
  }
  if (AutoRollback && !canGoBack(world, state)) throw validationError(NO_WAY_BACK);
}

function activeRefresh(state: GroupRecord): RefreshRecord {
  const refresh = activeIn(state);
  const message = `No in progress or pending Instance Refresh found for Auto Scaling group ${state.group.AutoScalingGroupName}`;
  if (!refresh) throw new AwsError('ActiveInstanceRefreshNotFound', message);
  return refresh;
}

export const refreshActions: Actions = {
  StartInstanceRefresh(world, input: AS.StartInstanceRefreshType) {
    const { AutoScalingGroupName, DesiredConfiguration: desired = {}, Preferences, Strategy } = input;
    const state = shownGroup(world, AutoScalingGroupName);
    if (activeIn(state)) {
      const message = 'An Instance Refresh is already in progress and blocks the execution of this Instance Refresh.';
      throw new AwsError('InstanceRefreshInProgress', message);
    }
    checkPreferences(world, state, input);
    const DesiredConfiguration = hasSource(desired) ? acceptSource(world, desired) : undefined;
    const template = templateOf(DesiredConfiguration ?? state.group);
    if (!DesiredConfiguration) checkTemplate(world, template);

    const version = String(findVersion(world, template).number);
    const matches = ({ LaunchTemplateId, Version }: AS.LaunchTemplateSpecification): boolean =>
      LaunchTemplateId === template.LaunchTemplateId && Version === version;
    const left = state.launches.filter((one) => !(Preferences?.SkipMatching && matches(one.template)));
    const InstanceRefreshId = world.newId('refresh');
    state.refreshes.unshift({
      view: {
        InstanceRefreshId,
        AutoScalingGroupName,
        Status: 'Pending',
        StartTime: new Date(),
        Strategy,
        Preferences,
        DesiredConfiguration,
      },
      template,
      original: [...state.launches],
      left,
      total: left.length,
      launchesFirst: launchesFirst(state.group, Preferences),
      hasGap: false,
      failures: 0,
      nextAt: Date.now() + FIRST_LAUNCH_MS,
    });
    return { InstanceRefreshId };
  },
  DescribeInstanceRefreshes(world, input: AS.DescribeInstanceRefreshesType) {
    const views = shownGroup(world, input.AutoScalingGroupName)
      .refreshes.map(({ view }) => view)
      .filter(({ InstanceRefreshId = '' }) => input.InstanceRefreshIds?.includes(InstanceRefreshId) ?? true);
    return list(world, 'InstanceRefreshes', views, { ...input, MaxResults: input.MaxRecords ?? 50 });
  },
  // The instance that is warming up still takes its place.
  CancelInstanceRefresh(world, { AutoScalingGroupName }: AS.CancelInstanceRefreshType) {
    const { view } = activeRefresh(shownGroup(world, AutoScalingGroupName));
    view.Status = 'Cancelling';
    return { InstanceRefreshId: view.InstanceRefreshId };
  },
  RollbackInstanceRefresh(world, { AutoScalingGroupName }: AS.RollbackInstanceRefreshType) {
    const state = shownGroup(world, AutoScalingGroupName);
    const refresh = activeRefresh(state);
    const { view } = refresh;
    if (!view.DesiredConfiguration || !canGoBack(world, state))
      throw new AwsError('IrreversibleInstanceRefresh', NO_WAY_BACK);
    if (!view.RollbackDetails) rollBack(state, refresh, 'The rollback was asked for.', Date.now());
    return { InstanceRefreshId: view.InstanceRefreshId };
  },
};
