// What the groups do by themselves, worked out in order of time whenever someone looks.
import type * as AS from '@aws-sdk/client-auto-scaling';
import { FIRST_LAUNCH_MS, launchOne, RELAUNCH_MS, removeOne, templateOf } from './group-launches.js';
import { activeIn, stepRefresh } from './refresh-steps.js';
import type { GroupRecord, World } from './world.js';

/** How long a health check takes to find that an instance was terminated. */
const HEALTH_CHECK_MS = 30_000;

/** A mixed group launches only its first override. */
export const weightOf = (group: AS.AutoScalingGroup): string | undefined =>
  group.MixedInstancesPolicy?.LaunchTemplate?.Overrides?.[0]?.WeightedCapacity;

/** The instances that a group should have now. A refresh may hold one more, or have one still to launch itself. */
export function wantedBy(state: GroupRecord): number {
  const { warming, launchesFirst, hasGap } = activeIn(state) ?? {};
  const desired = Math.ceil((state.group.DesiredCapacity ?? 0) / Number(weightOf(state.group) ?? 1));
  return desired + (warming && launchesFirst ? 1 : hasGap ? -1 : 0);
}

type Step = [at: number, take: (at: number) => void];

function nextStep(world: World, state: GroupRecord): Step | undefined {
  const refresh = activeIn(state);
  const steps = state.launches.flatMap((launch): Step[] =>
    launch.record.death && launch !== refresh?.warming
      ? [[launch.record.death.at + HEALTH_CHECK_MS, (at) => removeOne(world, state, launch, at)]]
      : [],
  );
  if (state.launches.length < wantedBy(state)) {
    const launch = (at: number): void => {
      if (!launchOne(world, state, refresh?.template ?? templateOf(state.group), at)) state.nextLaunchAt += RELAUNCH_MS;
    };
    steps.push([state.nextLaunchAt, launch]);
  }
  if (refresh) steps.push([refresh.nextAt, () => stepRefresh(world, state, refresh)]);
  return steps.sort(([a], [b]) => a - b)[0];
}

function advance(world: World, state: GroupRecord): void {
  for (let step = nextStep(world, state); step && step[0] <= Date.now(); step = nextStep(world, state)) {
    const [at, take] = step;
    if (state.launches.length >= wantedBy(state)) state.nextLaunchAt = at + FIRST_LAUNCH_MS;
    take(at);
  }
  for (const { record, activity } of state.launches)
    if (record.runsAt <= Date.now()) activity.StatusCode = 'Successful';
  if (Date.now() < (state.shrunkAt ?? 0)) return;
  for (const activity of state.activities) if (activity.StatusCode === 'InProgress') activity.StatusCode = 'Successful';
}

/** Does what the groups would have done since anyone last looked. */
export function advanceGroups(world: World): void {
  for (const [name, state] of world.groups) {
    if (state.goneAt === undefined) advance(world, state);
    else if (state.goneAt <= Date.now()) world.groups.delete(name);
  }
}
