// What to do when StartInstanceRefresh fails. It has no token, so only the group's refreshes can show what happened.
import type {
  AutoScalingClient,
  InstanceRefresh,
  StartInstanceRefreshCommandInput,
  StartInstanceRefreshCommandOutput,
} from '@aws-sdk/client-auto-scaling';
import { type Call, withPart } from '../core/call.js';
import type { Recovery } from '../core/create.js';
import { DEFAULT_GRACE_MS } from '../core/options.js';
import { AGAIN, poll } from '../core/poll.js';
import { onlyThrottles } from '../core/retry.js';
import { knowsAwsTime } from '../sdk/client.js';
import { answered, type Budget, type Failure, type Outcome } from '../sdk/outcome.js';
import { hasWhatWasAsked, leadsToSame } from './compare.js';
import { beganBeforeCall, describeRefreshes, isBeforeCall } from './describe.js';

/** The SDK's output. `isAdopted` says that the refresh is another call's. */
export interface Started {
  output: StartInstanceRefreshCommandOutput;
  isAdopted?: boolean;
}

/** One call of `startInstanceRefresh`. */
export interface Start {
  call: Call;
  client: AutoScalingClient;
  request: StartInstanceRefreshCommandInput;
}

const ADOPTABLE = ['Pending', 'InProgress', 'Baking'];
const ACTIVE = [...ADOPTABLE, 'Cancelling', 'RollbackInProgress'];

/** A cancel waits for the launches and terminations that are under way. Terraform allows it this long. */
const CANCEL_MS = 900_000;

const isActive = ({ Status }: InstanceRefresh): boolean => ACTIVE.includes(Status ?? '');

const startedAs = ({ InstanceRefreshId }: InstanceRefresh, isAdopted: boolean): Outcome<Started> =>
  answered({ output: { InstanceRefreshId, $metadata: {} }, isAdopted });

/** Takes the place of the plugin's advice, which under `expect: ['busy']` would queue the call behind any refresh. */
const retriedFor = (failure: Failure, budget?: Budget, note?: string): Failure => ({
  ...failure,
  advise: () => budget && { budget, note, reason: 'propagation' },
});

/** Decides on a refusal because another refresh is under way, given the group's refreshes. */
function besideAnother(
  { call, client, request }: Start,
  failure: Failure,
  refreshes: InstanceRefresh[],
): Outcome<Started> {
  const { ifExists, propagationTimeoutMs: ms = CANCEL_MS } = call.options;
  const [newest] = refreshes;
  const active = refreshes.find(isActive);
  const hasJustBeenCancelled = !active && newest?.Status === 'Cancelled' && !isBeforeCall(call, client, newest.EndTime);
  if (active?.Status === 'Cancelling' || hasJustBeenCancelled) {
    const budget: Budget = { key: 'cancelling', ms, limit: 'propagationTimeoutMs' };
    return retriedFor(failure, budget, 'The other refresh is being cancelled.');
  }
  if (ifExists !== 'adopt') return retriedFor(failure);
  // A refresh that has only just begun may not show yet.
  if (!active) return retriedFor(failure, { key: 'unseen', ...call.grace });
  return ADOPTABLE.includes(active.Status ?? '') && leadsToSame(request, active)
    ? startedAs(active, true)
    : retriedFor(failure);
}

/** AWS has refused every request of the call so far. */
export async function afterRefusal(start: Start, failure: Failure): Promise<Recovery<Started>> {
  const { call, client, request } = start;
  if (failure.reason !== 'refresh-running') return failure;
  const name = request.AutoScalingGroupName;
  if (call.options.ifExists === 'adopt')
    return besideAnother(start, failure, await describeRefreshes(call, client, name));
  // This look is only for a cancel, so if it fails, AWS's refusal stands.
  const look = withPart(call, DEFAULT_GRACE_MS, (part) => describeRefreshes(part, client, name, onlyThrottles));
  return besideAnother(start, failure, await look.catch(() => []));
}

/**
 * A request of the call has gone unanswered. Another may follow only if no refresh has begun since the call did. An
 * error that is thrown here makes the outcome unknown.
 */
export async function afterNoAnswer(start: Start, failure: Failure): Promise<Recovery<Started>> {
  const { call, client, request } = start;
  const isNew = (refresh: InstanceRefresh): boolean => !beganBeforeCall(call, client, refresh);
  const isRunning = failure.reason === 'refresh-running';
  const mayShowLate = failure.type === 'unknown' || isRunning;

  const refreshes = await poll(call, async (grace) => {
    const isLast = !mayShowLate || grace.isOver();
    const all = await describeRefreshes(call, client, request.AutoScalingGroupName);
    return isLast || all.some(isNew) ? all : AGAIN;
  });
  const own = refreshes.find((refresh) => isNew(refresh) && hasWhatWasAsked(request, refresh));
  if (own) return startedAs(own, false);
  const other = refreshes.find(isNew);
  if (other) throw new Error(`Refresh ${other.InstanceRefreshId} has begun since, and is not as this call asked.`);
  if (!isRunning) return failure;

  const older = refreshes.find(isActive);
  if (!older) return retriedFor(failure);
  const next = besideAnother(start, failure, refreshes);
  // A group has one refresh at a time, so an older one that still runs has kept every request of ours out. By this
  // machine's clock alone, though, our own refresh could pass for an older one.
  const isProof = knowsAwsTime(client) || !hasWhatWasAsked(request, older);
  return next.type === 'answered' || next.advise?.() || !isProof ? next : { type: 'disproved', error: failure.error };
}
