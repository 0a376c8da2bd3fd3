import { isNetwork } from '../rules/classify.js';
import { startsJob } from '../rules/listed.js';
import type { Advice, Failure } from '../sdk/outcome.js';
import { now } from '../util/clock.js';

/** The SDK's longest pause. After that, a job that an unanswered request started may have ended, and would run again. */
const JOB_MS = 20_000;

/** Whether an earlier request that was carried out can have brought this refusal about. */
const mayBeOwnDoing = (operation: string, { reason }: Failure, advice: Advice | undefined): boolean =>
  advice?.isConflict === true || (operation === 'ReplaceIamInstanceProfileAssociation' && reason === 'not-found');

/**
 * Says whether a call with no token may be sent again, once a request has gone unanswered. It must be carried out no
 * more often than by the SDK, which makes `tries` in all, unless repeating it changes nothing. A call that
 * starts a job would do its work again.
 */
export function withoutToken(
  service: string,
  operation: string,
  tries: number,
): (failure: Failure, advice: Advice | undefined) => boolean {
  const isJob = startsJob(service, operation);
  let firstSentAt: number | undefined;
  return (failure, advice) => {
    const { type, reason, tookMs = 0, retryAfterMs = 0 } = failure;
    firstSentAt ??= now() - tookMs;
    if (isJob && now() + retryAfterMs - firstSentAt > JOB_MS) return false;
    if (type === 'unknown' || reason === 'throttled' || reason === 'contention') return --tries > 0;
    if (isNetwork(reason) || reason === 'stale-signature') return true;
    return !isJob && !mayBeOwnDoing(operation, failure, advice);
  };
}
