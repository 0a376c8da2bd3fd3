import type { Activity, AutoScalingGroup } from '@aws-sdk/client-auto-scaling';
import { read } from '../rules/classify.js';

/** The time that a group gets to supersede a failure, as it does when only one of its zones is at fault. */
const SECOND_CHANCE_MS = 15_000;

/** Launches under way are a reason to wait, until this many looks have each found that more of them had died. */
const LOOKS_WITH_NEW_FAILURES = 3;

/** The healthy capacity that is in service, by weight where the group has weights. */
export const capacityOf = ({ Instances = [] }: AutoScalingGroup): number =>
  Instances.filter(
    ({ LifecycleState, HealthStatus }) => LifecycleState === 'InService' && /^healthy$/i.test(HealthStatus ?? ''),
  ).reduce((sum, { WeightedCapacity }) => sum + (Number(WeightedCapacity) || 1), 0);

/** With `Launch` suspended, only instances that have already been launched can add capacity. */
export const isSuspended = ({ SuspendedProcesses = [], Instances = [] }: AutoScalingGroup): boolean =>
  SuspendedProcesses.some(({ ProcessName }) => ProcessName === 'Launch') &&
  !Instances.some(({ LifecycleState }) => LifecycleState?.startsWith('Pending'));

const hasFailed = ({ StatusCode }: Activity): boolean => StatusCode === 'Failed' || StatusCode === 'Cancelled';
const isUnderWay = (activity: Activity): boolean => !hasFailed(activity) && activity.StatusCode !== 'Successful';
const startOf = ({ StartTime }: Activity): number => StartTime?.getTime() ?? 0;
const isLaunch = ({ Description }: Activity): boolean =>
  !Description || /^Launch(?!.*into warm pool)/i.test(Description);

export const endedBefore = (activity: Activity, time: number): boolean =>
  !isUnderWay(activity) && Number(activity.EndTime ?? activity.StartTime) < time;

/** A new profile, a new service-linked role, a throttle or a shortage of capacity: the group tries again by itself. */
export const heals = ({ StatusMessage }: Activity): boolean =>
  ['profile', 'propagation', 'throttled', 'capacity'].includes(read(StatusMessage).reason);

/** Judges from one look after another whether a group can still reach its capacity. */
export class Progress {
  /** The failed launches that no later launch has made good, newest first. */
  failures: Activity[] = [];
  readonly #known = new Set<unknown>();
  #looksWithNewFailures = 0;
  #stuckSince: number | undefined;

  /** Takes the recent activities, and says whether the group has been unable to launch for its whole second chance. */
  isStuck(activities: Activity[], suspended: boolean, at: number): boolean {
    const launches = activities
      .filter(isLaunch)
      .sort((a, b) => startOf(b) - startOf(a) || Number(hasFailed(b)) - Number(hasFailed(a)));
    const success = launches.findIndex(({ StatusCode }) => StatusCode === 'Successful');
    const since = success === -1 ? launches : launches.slice(0, success);
    this.failures = since.filter(hasFailed);
    const [newest] = this.failures;

    const knownBefore = this.#known.size;
    for (const failure of this.failures) this.#known.add(failure.ActivityId ?? startOf(failure));
    if (this.#known.size > knownBefore) this.#looksWithNewFailures++;
    if (!suspended && (!newest || heals(newest))) {
      [this.#stuckSince, this.#looksWithNewFailures] = [undefined, 0];
      return false;
    }
    if (!suspended && newest !== since[0]) {
      // A launch that has outlived a later one's failure may well succeed.
      const outlives = since.some((one) => isUnderWay(one) && startOf(one) < startOf(newest ?? one));
      if (outlives || this.#looksWithNewFailures < LOOKS_WITH_NEW_FAILURES) return false;
    }
    return at - (this.#stuckSince ??= at) >= SECOND_CHANCE_MS;
  }
}
