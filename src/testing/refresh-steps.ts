// How an instance refresh goes on. It replaces one instance at a time.
import type * as AS from '@aws-sdk/client-auto-scaling';
import { FIRST_LAUNCH_MS, launchOne, RELAUNCH_MS, removeOne, templateOf } from './group-launches.js';
import type { GroupRecord, RefreshRecord, World } from './world.js';

/** AWS goes on trying for an hour. */
const FAILED_LAUNCHES = 3;

export const activeIn = ({ refreshes }: GroupRecord): RefreshRecord | undefined =>
  refreshes.find(({ view }) => !view.EndTime);

function end({ view, nextAt }: RefreshRecord, Status: AS.InstanceRefreshStatus): void {
  Object.assign(view, { Status, EndTime: new Date(nextAt) });
}

/** Turns a refresh round, so that it replaces what it has launched. */
export function rollBack(state: GroupRecord, refresh: RefreshRecord, reason: string | undefined, at: number): void {
  refresh.view.Status = 'RollbackInProgress';
  refresh.view.RollbackDetails = { RollbackReason: reason, RollbackStartTime: new Date(at) };
  refresh.template = templateOf(state.group);
  refresh.left = state.launches.filter((one) => !refresh.original.includes(one));
  refresh.failures = 0;
  refresh.nextAt = at + FIRST_LAUNCH_MS;
}

function fail(state: GroupRecord, refresh: RefreshRecord, reason: string | undefined): void {
  const { view, nextAt } = refresh;
  view.StatusReason = reason;
  if (++refresh.failures < FAILED_LAUNCHES) refresh.nextAt += RELAUNCH_MS;
  else if (view.RollbackDetails) end(refresh, 'RollbackFailed');
  else if (view.Preferences?.AutoRollback) rollBack(state, refresh, reason, nextAt);
  else end(refresh, 'Failed');
}

function terminateNext(world: World, state: GroupRecord, refresh: RefreshRecord): void {
  for (const old of refresh.left.splice(0, 1)) removeOne(world, state, old, refresh.nextAt);
}

function launchNext(world: World, state: GroupRecord, refresh: RefreshRecord): void {
  const { view, launchesFirst } = refresh;
  if (!launchesFirst && !refresh.hasGap) terminateNext(world, state, refresh);
  refresh.warming = launchOne(world, state, refresh.template, refresh.nextAt);
  refresh.hasGap = !launchesFirst && !refresh.warming;
  if (!refresh.warming) return fail(state, refresh, state.activities[0]?.StatusMessage);

  const { record } = refresh.warming;
  const { DefaultInstanceWarmup, HealthCheckGracePeriod } = state.group;
  const warmUp = view.Preferences?.InstanceWarmup ?? DefaultInstanceWarmup ?? HealthCheckGracePeriod ?? 0;
  refresh.nextAt = record.runsAt + 1000 * Math.max(0, warmUp);
  view.StatusReason = `Waiting for instances to warm up before continuing. For example: ${record.instance.InstanceId} is warming up.`;
}

/** Takes the step that is due. */
export function stepRefresh(world: World, state: GroupRecord, refresh: RefreshRecord): void {
  const { view, nextAt, warming, launchesFirst, total } = refresh;
  refresh.warming = undefined;
  refresh.left = refresh.left.filter((one) => state.launches.includes(one));
  if (warming?.record.death) {
    removeOne(world, state, warming, nextAt);
    refresh.hasGap = !launchesFirst;
    if (view.Status !== 'Cancelling') return fail(state, refresh, warming.record.death.message);
  } else if (warming) {
    if (launchesFirst) terminateNext(world, state, refresh);
    refresh.failures = 0;
  }

  const toUpdate = refresh.left.length + Number(refresh.hasGap);
  if (!view.RollbackDetails) {
    view.InstancesToUpdate = toUpdate;
    view.PercentageComplete = toUpdate === 0 ? 100 : Math.floor((100 * (total - toUpdate)) / total);
  }
  if (view.Status === 'Cancelling') return end(refresh, 'Cancelled');
  if (view.Status === 'Pending') view.Status = 'InProgress';
  view.StatusReason = undefined;
  if (toUpdate > 0) return launchNext(world, state, refresh);
  if (view.RollbackDetails) return end(refresh, 'RollbackSuccessful');
  Object.assign(state.group, view.DesiredConfiguration);
  end(refresh, 'Successful');
}
