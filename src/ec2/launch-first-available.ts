import { type Call, withCall } from '../core/call.js';
import { nothingWas } from '../core/create.js';
import { SettleError } from '../core/errors.js';
import type { SettleOptions } from '../core/options.js';
import { isRepeatable } from '../core/token.js';
import { classifyError, read } from '../rules/classify.js';
import { codeOf } from '../rules/thrown.js';
import { quote, relay } from '../util/text.js';
import { assertFirst } from './candidates/duplicate.js';
import { findEarlier } from './candidates/earlier.js';
import { about, NoCapacityError } from './candidates/error.js';
import { KeyLaunches } from './candidates/key-launches.js';
import { type Candidate, readCandidates } from './candidates/read.js';
import { type Choice, repeatLaunch } from './candidates/repeat.js';
import type { InstanceWait } from './instances/wait.js';
import { finishLaunch, type LaunchOutput } from './launch/finish.js';
import { requestLaunch } from './launch/request.js';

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

/** Without a key, a repeat of the list would find no earlier launch, and would take any candidate that has room again. */
const adviceFor =
  (candidate: number, isKeyed: boolean) =>
  (clientToken: string | undefined): string =>
    isKeyed
      ? 'To settle it, repeat this call with the same candidates and key. The repeat finds that launch, or names any duplicate.'
      : `To settle it, call runInstances with the client and input of candidate ${candidate}, and ClientToken ${quote(clientToken)}; that creates nothing twice.`;

async function launchAnywhere(call: Call, candidates: Candidate[], ending: string): Promise<Choice> {
  const refusals: Error[] = [];
  const isKeyed = candidates.every(({ input }) => isRepeatable(call, input));
  for (const [candidate, source] of candidates.entries()) {
    if (candidate > 0) {
      const message = `Candidate ${candidate - 1} has no room, so candidate ${candidate} is next: ${relay(refusals.at(-1))}`;
      call.emit({ type: 'next-candidate', candidate }, message);
    }
    const howToSettle = adviceFor(candidate, isKeyed);
    try {
      return { source, launched: await requestLaunch(call, source.client, source.input, { howToSettle }), isNew: true };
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
 * `idempotencyKey` it first looks on every client for an earlier launch, and gives that. After a launch of its own it
 * looks again, in case another call with the key has launched too.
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
    const launches = repeatable ? new KeyLaunches(call, checked) : undefined;
    const earlier = launches && (await findEarlier(call, checked, launches));
    const { source, launched, isNew } = earlier
      ? await repeatLaunch(call, checked, earlier, launches)
      : await launchAnywhere(call, checked, nothingWas('launched', repeatable));

    const { client, input } = source;
    const candidate = checked.indexOf(source);
    const mayBeSecond = launches && isNew && (earlier || checked.length > 1) && isRepeatable(call, input);
    const check = mayBeSecond ? (wait: InstanceWait) => assertFirst(wait, launched.output, launches) : undefined;
    const output = await finishLaunch(call, client, input, launched, check).catch((error: unknown) =>
      Promise.reject(about(call, candidate, error)),
    );
    return { ...output, candidate };
  });
}
