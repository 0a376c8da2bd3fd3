// A Lambda handler that moves a group to a version of its launch template, over as many invocations as that takes.
// While it answers 'continue', invoke it again with the answer's `event`, as from a Step Functions loop.
import {
  AutoScalingClient,
  type AutoScalingGroup,
  DescribeAutoScalingGroupsCommand,
  type DesiredConfiguration,
} from '@aws-sdk/client-auto-scaling';
import {
  isSettleError,
  startInstanceRefresh,
  timeLimitOf,
  waitFor,
  waitForInstanceRefresh,
  withSettleOptions,
} from 'aws-settle';

export interface RollOutEvent {
  groupName: string;
  /** The number of a version of the group's template. An earlier one rolls the group back. */
  version: number | string;
  /** The handler sets these three, in the event of a `continue` answer. */
  startedAt?: number;
  refreshId?: string | undefined;
  lastMessage?: string;
}

export type RollOutResult =
  | { status: 'done'; refreshId: string | undefined }
  | { status: 'continue'; event: RollOutEvent; message: string }
  /** If the handler gave up on the refresh with this id, that refresh goes on. */
  | { status: 'failed'; message: string; refreshId?: string | undefined };

type Handler = (event: RollOutEvent, context: { getRemainingTimeInMillis(): number }) => Promise<RollOutResult>;

/** Every time limit of aws-settle starts anew in each invocation, so the whole roll-out needs limits of its own. */
const [START_WITHIN_MS, END_WITHIN_MS] = [20 * 60_000, 3 * 60 * 60_000];

/** A roll-out that this handler cannot do safely. */
class Refusal extends Error {}

/** The group's own configuration, with another version. A plain template would replace a mixed instances policy. */
function withVersion(
  { LaunchTemplate, MixedInstancesPolicy: policy }: AutoScalingGroup,
  Version: string,
): DesiredConfiguration {
  const current = LaunchTemplate ?? policy?.LaunchTemplate?.LaunchTemplateSpecification;
  if (!/^\d+$/.test(current?.Version ?? '')) {
    throw new Refusal('The group is not on a numbered version of a launch template, so AWS could not roll it back.');
  }
  if (policy?.LaunchTemplate?.Overrides?.some((one) => one.LaunchTemplateSpecification ?? one.ImageId)) {
    throw new Refusal(
      "The group's overrides have a template or an image of their own, which the version would not change.",
    );
  }
  // Describe gives the template's id and its name, and AWS refuses the two together.
  const next = { LaunchTemplateId: current?.LaunchTemplateId, Version };
  return policy
    ? {
        MixedInstancesPolicy: {
          ...policy,
          LaunchTemplate: { ...policy.LaunchTemplate, LaunchTemplateSpecification: next },
        },
      }
    : { LaunchTemplate: next };
}

/** Safe to repeat: it adopts the same roll-out while that runs, and afterwards finds no instance to replace. */
async function start(autoScaling: AutoScalingClient, { groupName, version }: RollOutEvent): Promise<string> {
  const { AutoScalingGroups: [group] = [] } = await waitFor(({ signal }) =>
    autoScaling.send(new DescribeAutoScalingGroupsCommand({ AutoScalingGroupNames: [groupName] }), {
      abortSignal: signal,
    }),
  );
  if (!group) throw new Refusal(`There is no group ${JSON.stringify(groupName)}.`);
  const { InstanceRefreshId = '' } = await startInstanceRefresh(
    autoScaling,
    {
      AutoScalingGroupName: groupName,
      DesiredConfiguration: withVersion(group, String(Number(version))),
      // Without these percentages AWS terminates as it launches, which takes a group of one down.
      Preferences: { MinHealthyPercentage: 100, MaxHealthyPercentage: 110, AutoRollback: true, SkipMatching: true },
    },
    { ifExists: 'adopt' },
  );
  return InstanceRefreshId;
}

/** Gives the answer `failed` once the whole roll-out has had its time. */
function giveUp({ startedAt = Date.now(), refreshId, lastMessage }: RollOutEvent): RollOutResult | undefined {
  if (Date.now() - startedAt < (refreshId ? END_WITHIN_MS : START_WITHIN_MS)) return undefined;
  const why = refreshId
    ? `Refresh ${refreshId} has not ended after three hours, and goes on.`
    : 'No refresh is known to have started after 20 minutes.';
  return { status: 'failed', message: `${why} ${lastMessage}`, refreshId };
}

export function createHandler(autoScaling: AutoScalingClient): Handler {
  return async (given, lambdaContext) => {
    if (!given.groupName || !/^\s*0*[1-9]\d*\s*$/.test(String(given.version))) {
      return { status: 'failed', message: 'The event needs a groupName, and the number of a version.' };
    }
    const event = { startedAt: Date.now(), ...given };
    // An event that comes late must start nothing, since a newer deployment may have run meanwhile.
    const tooLate = !event.refreshId && giveUp(event);
    if (tooLate) return tooLate;

    try {
      await withSettleOptions({ lambdaContext }, async () => {
        event.refreshId ??= await start(autoScaling, event);
        await waitForInstanceRefresh(autoScaling, event.groupName, event.refreshId);
      });
      return { status: 'done', refreshId: event.refreshId };
    } catch (error) {
      const { name, message } = error as Error;
      // After an unknown outcome, the next invocation adopts the refresh if there is one.
      if (timeLimitOf(error) === 'lambdaContext' || name === 'OutcomeUnknownError') {
        const next = { ...event, lastMessage: message };
        return giveUp(next) ?? { status: 'continue', event: next, message };
      }
      const isFinal =
        error instanceof Refusal ||
        isSettleError(error) ||
        ['InstanceRefreshInProgressFault', 'ValidationError'].includes(name);
      if (isFinal) return { status: 'failed', message, refreshId: event.refreshId };
      throw error;
    }
  };
}

export const handler = createHandler(new AutoScalingClient());
