// An instance refresh replaces one instance at a time, and launches before it terminates.
import type * as AS from '@aws-sdk/client-auto-scaling';
import {
  checkTemplate,
  described,
  FIRST_LAUNCH_MS,
  launchOne,
  RELAUNCH_MS,
  removeOne,
  shownGroup,
  templateOf,
} from './group-launches.js';
import { list } from './listing.js';
import { findVersion } from './templates.js';
import { type Actions, AwsError, type GroupRecord, type RefreshRecord, type World } from './world.js';

/** AWS goes on trying for an hour. */
const FAILED_LAUNCHES = 3;

const activeIn = ({ refreshes }: GroupRecord): RefreshRecord | undefined => refreshes.find(({ view }) => !view.EndTime);

function end({ view, nextAt }: RefreshRecord, Status: AS.InstanceRefreshStatus): void {
  Object.assign(view, { Status, EndTime: new Date(nextAt) });
}

function fail(state: GroupRecord, refresh: RefreshRecord, reason: string | undefined): void {
  const { view, nextAt } = refresh;
  view.StatusReason = reason;
  if (++refresh.failures < FAILED_LAUNCHES) refresh.nextAt += RELAUNCH_MS;
  else if (view.RollbackDetails || !view.Preferences?.AutoRollback)
    end(refresh, view.RollbackDetails ? 'RollbackFailed' : 'Failed');
  else {
    view.Status = 'RollbackInProgress';
    view.RollbackDetails = { RollbackReason: reason, RollbackStartTime: new Date(nextAt) };
    const left = state.launches.filter((one) => refresh.added.includes(one));
    Object.assign(refresh, { template: templateOf(state.group), left, failures: 0, nextAt: nextAt + FIRST_LAUNCH_MS });
  }
}

/** Takes the step that is due. */
function step(world: World, state: GroupRecord, refresh: RefreshRecord): void {
  const { view, nextAt, warming } = refresh;
  const { group } = state;
  refresh.warming = undefined;
  refresh.left = refresh.left.filter((one) => state.launches.includes(one));
  if (warming?.record.death) {
    removeOne(world, state, warming, nextAt);
    if (view.Status !== 'Cancelling') return fail(state, refresh, warming.record.death.message);
  } else if (warming) {
    for (const old of refresh.left.splice(0, 1)) removeOne(world, state, old, nextAt);
    refresh.failures = 0;
    refresh.added.push(warming);
  }
  const { left, added } = refresh;
  if (!view.RollbackDetails) {
    view.InstancesToUpdate = left.length;
    view.PercentageComplete = left.length === 0 ? 100 : Math.floor((100 * added.length) / (added.length + left.length));
  }
  if (view.Status === 'Cancelling') return end(refresh, 'Cancelled');
  if (view.Status === 'Pending') view.Status = 'InProgress';
  view.StatusReason = undefined;
  if (left.length === 0) {
    const { LaunchTemplate, MixedInstancesPolicy } = view.DesiredConfiguration ?? {};
    if (view.RollbackDetails) return end(refresh, 'RollbackSuccessful');
    if (LaunchTemplate ?? MixedInstancesPolicy) Object.assign(group, { LaunchTemplate, MixedInstancesPolicy });
    return end(refresh, 'Successful');
  }

  refresh.warming = launchOne(world, state, refresh.template, nextAt);
  if (!refresh.warming) return fail(state, refresh, state.activities[0]?.StatusMessage);
  const { record } = refresh.warming;
  const warmUp = view.Preferences?.InstanceWarmup ?? group.DefaultInstanceWarmup ?? group.HealthCheckGracePeriod ?? 0;
  refresh.nextAt = record.runsAt + 1000 * Math.max(0, warmUp);
  view.StatusReason = `Waiting for instances to warm up before continuing. For example: ${record.instance.InstanceId} is warming up.`;
}

export function advanceRefresh(world: World, state: GroupRecord): void {
  const refresh = activeIn(state);
  while (refresh && !refresh.view.EndTime && refresh.nextAt <= Date.now()) step(world, state, refresh);
}

export const refreshActions: Actions = {
  StartInstanceRefresh(
    world,
    { AutoScalingGroupName, DesiredConfiguration, Preferences }: AS.StartInstanceRefreshType,
  ) {
    const state = shownGroup(world, AutoScalingGroupName);
    if (activeIn(state)) {
      const message = 'An Instance Refresh is already in progress and blocks the execution of this Instance Refresh.';
      throw new AwsError('InstanceRefreshInProgress', message);
    }
    const template = templateOf(DesiredConfiguration ?? state.group);
    checkTemplate(world, template);
    const [{ LaunchTemplateId } = {}, { number }] = [described(world, template), findVersion(world, template)];
    const left = state.launches.filter(
      ({ template: own }) =>
        !(Preferences?.SkipMatching && own.LaunchTemplateId === LaunchTemplateId && own.Version === String(number)),
    );
    const view: AS.InstanceRefresh = {
      InstanceRefreshId: world.newId('refresh'),
      AutoScalingGroupName,
      Status: 'Pending',
      StartTime: new Date(),
      Preferences,
      DesiredConfiguration: DesiredConfiguration && {
        ...DesiredConfiguration,
        LaunchTemplate: described(world, DesiredConfiguration.LaunchTemplate),
      },
    };
    state.refreshes.unshift({ view, template, left, added: [], failures: 0, nextAt: Date.now() + FIRST_LAUNCH_MS });
    return { InstanceRefreshId: view.InstanceRefreshId };
  },
  DescribeInstanceRefreshes(world, input: AS.DescribeInstanceRefreshesType) {
    const views = shownGroup(world, input.AutoScalingGroupName)
      .refreshes.map(({ view }) => view)
      .filter(({ InstanceRefreshId = '' }) => input.InstanceRefreshIds?.includes(InstanceRefreshId) ?? true);
    return list(world, 'InstanceRefreshes', views, { ...input, MaxResults: input.MaxRecords ?? 50 });
  },
  // The instance that is warming up still takes its place.
  CancelInstanceRefresh(world, { AutoScalingGroupName }: AS.CancelInstanceRefreshType) {
    const { view } = activeIn(shownGroup(world, AutoScalingGroupName)) ?? {};
    if (!view) {
      const message = `No in progress or pending Instance Refresh found for Auto Scaling group ${AutoScalingGroupName}`;
      throw new AwsError('ActiveInstanceRefreshNotFound', message);
    }
    view.Status = 'Cancelling';
    return { InstanceRefreshId: view.InstanceRefreshId };
  },
};
