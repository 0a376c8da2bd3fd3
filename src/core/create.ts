import type { Advice, Failure, Outcome } from '../sdk/outcome.js';
import { quote, relay } from '../util/text.js';
import { asDeadlineError, type Call } from './call.js';
import { OutcomeUnknownError } from './errors.js';
import { holdLateRepeat, type Policy, retry } from './retry.js';

/** One try of a create call. A workflow adds what its request depends on. */
export interface Attempt {
  /** The token with which to repeat the call if its outcome is unknown. */
  clientToken?: string | undefined;
}

/** What an `OutcomeUnknownError` says about the call. */
export interface Identity extends Attempt {
  operation: string;
  groupName?: string | undefined;
  /** The advice on an unknown outcome, in place of the usual one. */
  howToSettle?: ((clientToken: string | undefined) => string) | undefined;
}

/** Explains a refused instance profile. */
export interface Diagnosis {
  note(failure: Failure): void;
  /** Whether the call is held up by a profile that IAM has shown missing, or without a role, for the grace time. */
  isProfileWrong(): boolean;
  /** The error to throw for the last failure. `ending` says what was created. */
  explain(failure: Failure, ending: string): Promise<unknown>;
  stop(): void;
}

/**
 * What to do about a failure: take this outcome in its place; send again at once, since the request has changed; or
 * fail with an error that proves that no request of this call was carried out. `attempt` replaces the current one.
 */
export type Recovery<T, A = Attempt> = (Outcome<T> | { type: 'resend' } | { type: 'disproved'; error: unknown }) & {
  attempt?: A;
};

export interface Creation<T, A extends Attempt> extends Omit<Identity, 'clientToken'> {
  first: A;
  /** The caller gave the key or token, so an earlier call may have used it. */
  repeatable: boolean;
  diagnosis: Diagnosis;
  /**
   * Sends one request, and names the attempt if it sent another. `mayExist` says that an earlier request may have been
   * carried out. `hold` must be awaited last, after any queue, since it keeps a late repeat from being sent.
   */
  send(attempt: A, mayExist: boolean, hold: () => Promise<void>): Promise<Outcome<T> & { attempt?: A }>;
  recover?(failure: Failure, attempt: A, mayExist: boolean): Promise<Recovery<T, A>>;
  /** Asked for each failure once a request has gone unanswered. Without a token, a repeat may not be safe then. */
  mayRepeat?: ((failure: Failure, advice: Advice | undefined) => boolean) | undefined;
}

export function unknownOutcome(
  { operation, clientToken, groupName, howToSettle }: Identity,
  cause: unknown,
): OutcomeUnknownError {
  const usual = clientToken
    ? `Repeat the call with the same input and its idempotencyKey, or else ClientToken ${quote(clientToken)}; that creates nothing twice.`
    : groupName
      ? `Repeat the call for group ${quote(groupName)} with ifExists: 'adopt'.`
      : 'Look at the resource before you repeat the call.';
  const advice = howToSettle?.(clientToken) ?? usual;
  const message = `A ${operation} request went unanswered and may have been carried out. ${relay(cause)} ${advice}`;
  return new OutcomeUnknownError(message, clientToken, groupName, cause);
}

export const nothingWas = (done: string, repeatable: boolean): string =>
  repeatable
    ? `This call ${done} nothing, but an earlier call with the same key or token may have launched.`
    : `Nothing was ${done}.`;

/**
 * The protocol of every create call. Once a request has gone unanswered, every failure is an unknown outcome: even a
 * refusal proves nothing then, as it may come from a replica that has not heard of that request.
 */
export async function create<T, A extends Attempt>(
  call: Call,
  creation: Creation<T, A>,
): Promise<{ output: T; attempt: A }> {
  const { operation, diagnosis, repeatable, mayRepeat } = creation;
  let attempt = creation.first;
  let unanswered = 0;
  /** How long the last refusal took, while the next request is a repeat of the refused one. */
  let refusalMs = 0;
  const hold = (): Promise<void> => holdLateRepeat(call, refusalMs);

  const tryOnce = async (): Promise<Outcome<T>> => {
    const { attempt: sent = attempt, ...outcome } = await creation.send(attempt, unanswered > 0, hold);
    attempt = sent;
    if (outcome.type === 'answered') return outcome;
    if (outcome.type === 'unknown') unanswered++;
    const next: Recovery<T, A> = (await creation.recover?.(outcome, attempt, unanswered > 0)) ?? outcome;
    attempt = next.attempt ?? attempt;
    // Once the outcome is unknown, a late repeat can only help.
    refusalMs = next.type === 'resend' || unanswered > 0 ? 0 : (outcome.tookMs ?? 0);
    if (next.type === 'resend') return tryOnce();
    if (next.type !== 'disproved') return next;
    unanswered = 0;
    return { type: 'refused', reason: 'other', error: next.error };
  };
  const policy: Policy = (failure, usual, advice) => {
    diagnosis.note(failure);
    return diagnosis.isProfileWrong() || (unanswered > 0 && mayRepeat?.(failure, advice) === false) ? undefined : usual;
  };

  call.describeWait(`${operation} to succeed`);
  try {
    const outcome = await retry(call, operation, tryOnce, policy);
    if (outcome.type === 'answered') return { output: outcome.output, attempt };
    throw unanswered > 0 ? outcome.error : await diagnosis.explain(outcome, nothingWas('launched', repeatable));
  } catch (error) {
    if (unanswered > 0) throw unknownOutcome({ ...creation, clientToken: attempt.clientToken }, error);
    throw asDeadlineError(error, nothingWas('created', repeatable));
  } finally {
    diagnosis.stop();
  }
}
