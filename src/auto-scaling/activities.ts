import type { Activity, AutoScalingGroup } from '@aws-sdk/client-auto-scaling';
import { read } from '../rules/classify.js';

/** How long to wait after a failure that will not pass by itself, in case a successful launch shows beside it. */
const SECOND_CHANCE_MS = 15_000;

/** Launches that are under way are a reason to wait, until this many looks have each found a new failure. */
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
/** A Spot launch may be described in other words: aws/aws-parallelcluster#340 */
const isLaunch = ({ Description }: Activity): boolean =>
  !Description || /^(Launch(?!.*into warm pool)|Placing Spot instance request)/i.test(Description);

export const endedBefore = (activity: Activity, time: number): boolean =>
  !isUnderWay(activity) && Number(activity.EndTime ?? activity.StartTime) < time;

const ZONE = /[a-z]{2,4}(-[a-z]+)+-\d+[a-z]\b/g;

/** Whether the group has a place that none of its failures rules out. AWS names the place, and may list better zones. */
function hasOtherPlace(
  { AvailabilityZones = [], VPCZoneIdentifier = '' }: AutoScalingGroup,
  failures: Activity[],
): boolean {
  const texts = failures.map(({ StatusMessage = '' }) => StatusMessage);
  const [, better] = texts[0]?.split(' choosing ') ?? [];
  const refused = texts.map((text) => text.split(' choosing ')[0]).join();
  const subnets = VPCZoneIdentifier.split(/[\s,]+/).filter(Boolean);
  const places = /subnet/i.test(texts[0] ?? '') || AvailabilityZones.length === 0 ? subnets : AvailabilityZones;
  const isOffered = (place: string): boolean =>
    places === subnets || (better?.match(ZONE)?.some((zone) => zone === place) ?? true);
  return places.length > 1 && places.some((place) => !refused.includes(place) && isOffered(place));
}

/** Whether the group's next launch, about a minute later, may well pass. */
function heals({ StatusMessage }: Activity, group: AutoScalingGroup, failures: Activity[]): boolean {
  // EC2 itself lost the instance. Client.InternalError, which is mostly a KMS key, lasts.
  if (StatusMessage?.includes('Termination Reason: Server.InternalError')) return true;
  const { reason } = read(StatusMessage);
  if (reason !== 'not-here') return ['profile', 'propagation', 'throttled', 'capacity'].includes(reason);
  const isUntried = ({ InstanceType = '' }): boolean =>
    !failures.some((one) => one.StatusMessage?.includes(`(${InstanceType})`));
  const hasOtherType =
    !/subnet/i.test(StatusMessage ?? '') && group.MixedInstancesPolicy?.LaunchTemplate?.Overrides?.some(isUntried);
  return hasOtherType || hasOtherPlace(group, failures);
}

/** Judges from one look after another whether a group can still reach its capacity. */
export class Progress {
  /** The failed launches that no later launch has made good, newest first. */
  failures: Activity[] = [];
  /** Those of them that the group may get past by itself. */
  healing: Activity[] = [];
  readonly #known = new Set<unknown>();
  #looksWithNewFailures = 0;
  #stuckSince: number | undefined;

  /** Takes the recent activities, and says whether the group has been unable to launch for its whole second chance. */
  isStuck(group: AutoScalingGroup, activities: Activity[], at: number): boolean {
    const suspended = isSuspended(group);
    const launches = activities
      .filter(isLaunch)
      .sort((a, b) => startOf(b) - startOf(a) || Number(hasFailed(b)) - Number(hasFailed(a)));
    const success = launches.findIndex(({ StatusCode }) => StatusCode === 'Successful');
    const since = success === -1 ? launches : launches.slice(0, success);
    this.failures = since.filter(hasFailed);
    this.healing = this.failures.filter((failure) => heals(failure, group, this.failures));
    const [newest] = this.failures;

    const knownBefore = this.#known.size;
    for (const failure of this.failures) this.#known.add(failure.ActivityId ?? startOf(failure));
    if (this.#known.size > knownBefore) this.#looksWithNewFailures++;
    if (!suspended && (!newest || this.healing.includes(newest))) {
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
