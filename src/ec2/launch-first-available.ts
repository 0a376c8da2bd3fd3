import { type Call, withCall } from '../core/call.js';
import { nothingWas } from '../core/create.js';
import { SettleError } from '../core/errors.js';
import type { SettleOptions } from '../core/options.js';
import { isRepeatable } from '../core/token.js';
import { classifyError, read } from '../rules/classify.js';
import { codeOf } from '../rules/thrown.js';
import { relay } from '../util/text.js';
import { assertFirst } from './candidates/duplicate.js';
import { findEarlier, tokensByClient } from './candidates/earlier.js';
import { about, NoCapacityError } from './candidates/error.js';
import { type Candidate, readCandidates } from './candidates/read.js';
import type { InstanceWait } from './instances/wait.js';
import { finishLaunch, type LaunchOutput } from './launch/finish.js';
import { type Launched, requestLaunch } from './launch/request.js';

/** These limits are on the request's own contents, wherever it goes. */
const NO_QUOTA = /^(Tag|Filter|SecurityGroupsPer)/;

/** Whether another subnet, type, market or region may escape this error. One of our own is never a plain refusal. */
function isLackOfRoom(error: unknown): boolean {
  if (error instanceof SettleError) return false;
  const { reason } = classifyError(error);
  return (
    reason === 'capacity' ||
    (reason === 'quota' && !NO_QUOTA.test(codeOf(error))) ||
    read(error).reason === 'spot-price'
  );
}

async function launchAnywhere(
  call: Call,
  candidates: Candidate[],
  ending: string,
): Promise<{ candidate: number; launched: Launched }> {
  const refusals: Error[] = [];
  for (const [candidate, { client, input }] of candidates.entries()) {
    if (candidate > 0) {
      const message = `Candidate ${candidate - 1} has no room, so candidate ${candidate} is next: ${relay(refusals.at(-1))}`;
      call.emit({ type: 'next-candidate', candidate }, message);
    }
    // A repeat of the list may come before this launch shows, and would then take a candidate that has room again.
    const howToSettle = `To settle it, call runInstances with the client and input of candidate ${candidate}, and`;
    try {
      return { candidate, launched: await requestLaunch(call, client, input, { howToSettle }) };
    } catch (error) {
      about(call, candidate, error);
      if (!isLackOfRoom(error)) throw error;
      refusals.push(error as Error);
    }
  }
  throw new NoCapacityError(refusals, ending);
}

/**
 * Launches the first candidate that has room, once, as {@link runInstances} would. It goes on to the next only after
 * a refusal that concerns one place, such as for capacity, a full subnet, a Spot price or a quota. With an
 * `idempotencyKey` it first looks on every client for an earlier launch, and gives that. It looks again after a launch.
 *
 * @returns What `runInstances` gives, and `candidate`, the index that launched.
 * @throws {@link NoCapacityError} if none has room; {@link InstanceStateError}, `'duplicate'`, if the second look
 * shows an earlier launch; otherwise as `runInstances` does, with `candidate` on the error.
 */
export function launchFirstAvailable(
  candidates: readonly Candidate[],
  options: SettleOptions = {},
): Promise<LaunchOutput & { candidate: number }> {
  return withCall('create', options, async (call) => {
    const checked = await readCandidates(call, candidates);
    const repeatable = checked.some(({ input }) => isRepeatable(call, input));
    const earlier = repeatable ? await findEarlier(call, checked) : undefined;
    const { candidate, launched } =
      earlier ?? (await launchAnywhere(call, checked, nothingWas('launched', repeatable)));
    const { client, input } = checked[candidate] as Candidate;
    const mayBeSecond = !earlier && checked.length > 1 && isRepeatable(call, input);
    const check = mayBeSecond ? (wait: InstanceWait) => assertFirst(wait, tokensByClient(call, checked)) : undefined;
    const output = await finishLaunch(call, client, input, launched, check).catch((error: unknown) =>
      Promise.reject(about(call, candidate, error)),
    );
    return { ...output, candidate };
  });
}
