import {
  type AutoScalingClient,
  type AutoScalingGroup,
  CreateAutoScalingGroupCommand,
  type CreateAutoScalingGroupCommandInput,
  type CreateAutoScalingGroupCommandOutput,
  CreateAutoScalingGroupType$,
} from '@aws-sdk/client-auto-scaling';
import { type Call, withClient } from '../core/call.js';
import { type Attempt, create, type Recovery } from '../core/create.js';
import { InvalidInputError } from '../core/errors.js';
import { endedBy } from '../core/limit.js';
import type { SettleOptions } from '../core/options.js';
import { sendPaced } from '../core/retry.js';
import { diagnoseProfile } from '../iam/diagnosis.js';
import { readInput } from '../input/read-input.js';
import { knowsAwsTime } from '../sdk/client.js';
import { answered, type Failure } from '../sdk/outcome.js';
import { quote, relay } from '../util/text.js';
import { groupMismatches, hookMismatches, type Mismatch } from './compare.js';
import { describeGroup, describeHooks, isBeforeCall, isBeingDeleted } from './describe.js';
import { GroupCapacityError } from './error.js';
import { groupIssues } from './validate.js';
import { reachCapacity } from './wait-for-capacity.js';

type Output = CreateAutoScalingGroupCommandOutput;

const operation = 'CreateAutoScalingGroup';

function withDifferences(alreadyExists: Error, mismatches: Mismatch[]): Error {
  const paths = mismatches.map(({ path }) => path).join(', ');
  if (paths) alreadyExists.message += ` (It differs from this request in ${paths}.)`;
  return alreadyExists;
}

function mismatchError(alreadyExists: Error, mismatches: Mismatch[]): Error {
  const issues = mismatches.map(({ path, expected, actual }) => ({
    path,
    problem: `A group of this name already exists, and has ${quote(actual)}, not ${quote(expected)}.`,
    fix: 'Update that group, or use another name.',
  }));
  return new InvalidInputError(issues, alreadyExists);
}

/** Whatever stops the wait says that the group exists. */
async function untilRunning(
  call: Call,
  client: AutoScalingClient,
  request: CreateAutoScalingGroupCommandInput,
): Promise<void> {
  const { AutoScalingGroupName: name = '', MinSize, MaxSize, DesiredCapacity = MinSize } = request;
  let group = { AutoScalingGroupName: name, MinSize, MaxSize, DesiredCapacity } as AutoScalingGroup;
  const failure = (why: string, cause?: unknown): GroupCapacityError =>
    new GroupCapacityError(`Group ${quote(name)} exists, but ${why}`, group, [], 'timeout', cause);
  // AWS has just accepted the group, so "not found" is certainly a delay.
  const reached = await reachCapacity(call, client, name, call.propagation.ms, (seen) => (group = seen)).catch(
    (error: unknown) => {
      throw error instanceof GroupCapacityError
        ? error
        : failure(`the wait for its capacity ended early. ${relay(error)}`, error);
    },
  );
  if (!reached) throw endedBy('propagationTimeoutMs', failure('it has not shown within propagationTimeoutMs.'));
}

/**
 * CreateAutoScalingGroup, validated first and retried through propagation and lost replies. It resolves once the group
 * exists or, with `until: 'running'`, once it has its capacity, as in {@link waitForGroupCapacity}.
 *
 * @throws {@link InvalidInputError}, {@link InstanceProfileError} or {@link DeadlineError} when no group was created;
 * {@link GroupCapacityError} when one was; {@link OutcomeUnknownError} when one may have been. Any other error is AWS's own.
 */
export function createAutoScalingGroup(
  autoScaling: AutoScalingClient,
  input: CreateAutoScalingGroupCommandInput,
  options: SettleOptions = {},
): Promise<CreateAutoScalingGroupCommandOutput> {
  return withClient('create', 'Auto Scaling', autoScaling, options, async (call) => {
    const { allowPlaceholders, ifExists } = call.options;
    const request = readInput(call, CreateAutoScalingGroupType$, input)((copy) => groupIssues(copy, allowPlaceholders));
    const groupName = request.AutoScalingGroupName ?? '';
    let type: 'group-created' | 'group-adopted' = 'group-created';

    // The call has no token, so after a lost reply the group that "already exists" may be our own.
    const recover = async (failure: Failure, _: Attempt, mayExist: boolean): Promise<Recovery<Output>> => {
      if (failure.reason !== 'group-exists' || !(mayExist || ifExists === 'adopt')) return failure;
      const group = await describeGroup(call, autoScaling, groupName, true);
      if (!group || isBeingDeleted(group)) return { ...failure, reason: 'propagation' };

      const older = isBeforeCall(call, autoScaling, group.CreatedTime);
      // A group that our own unanswered request may have made came with its hooks.
      const comparesHooks =
        ifExists === 'adopt' && (older || !mayExist) && request.LifecycleHookSpecificationList?.length;
      const mismatches = [
        ...groupMismatches(request, group),
        ...(comparesHooks ? hookMismatches(request, await describeHooks(call, autoScaling, groupName)) : []),
      ];
      // Our own group may have scaled since. Without AWS's clock, a group that matches is ours even if it looks older.
      const looksOurs = mismatches.every(({ path }) => path === 'DesiredCapacity');
      const isOthers = !mayExist || (older && (knowsAwsTime(autoScaling) || !looksOurs));
      const alreadyExists = failure.error as Error;
      if (!isOthers)
        return looksOurs
          ? answered({ $metadata: {} })
          : { ...failure, error: withDifferences(alreadyExists, mismatches) };
      if (ifExists !== 'adopt') return { type: 'disproved', error: withDifferences(alreadyExists, mismatches) };
      if (mismatches.length > 0) return { type: 'disproved', error: mismatchError(alreadyExists, mismatches) };
      type = 'group-adopted';
      return answered({ $metadata: {} });
    };

    const { output } = await create(call, {
      operation,
      first: {},
      groupName,
      repeatable: false,
      diagnosis: diagnoseProfile(call, operation, request),
      send: (_attempt, _mayExist, hold) =>
        sendPaced(call, autoScaling, operation, new CreateAutoScalingGroupCommand(request), hold),
      recover,
    });
    call.emit({ type, groupName }, `${type === 'group-created' ? 'Created' : 'Adopted'} group ${quote(groupName)}.`);
    if (call.options.until === 'running') await untilRunning(call, autoScaling, request);
    return output;
  });
}
