import type { Failure, Outcome } from '../sdk/outcome.js';
import { asDeadlineError, type Call } from './call.js';
import { OutcomeUnknownError } from './errors.js';
import { type Policy, retry } from './retry.js';
import { quote, relay } from './text.js';

/** What a create call is known by, should its outcome stay open. */
export interface Identity {
  operation: string;
  clientToken?: string | undefined;
  groupName?: string | undefined;
}

/** Explains a refused instance profile. */
export interface Diagnosis {
  /** Sees each failure, and says whether further tries are known to be useless. */
  isHopeless(failure: Failure): boolean;
  /** The error to throw for the last failure. `ending` says what was created. */
  explain(failure: Failure, ending: string): Promise<unknown>;
  stop(): void;
}

/**
 * What to do about an outcome: take this outcome in its place; send again at once, since the request has changed; or
 * fail with an error that proves that no request of this call was carried out.
 */
export type Recovery<T> = Outcome<T> | { type: 'resend' } | { type: 'disproved'; error: unknown };

export interface Creation<T> extends Identity {
  /** The caller gave the key or token, so an earlier call may have used it. */
  repeatable: boolean;
  diagnosis: Diagnosis;
  /** Sends one request. `mayExist` says that an earlier one may have been carried out. */
  send(mayExist: boolean): Promise<Outcome<T>>;
  recover?(failure: Failure, mayExist: boolean): Promise<Recovery<T>>;
  /** A limit on unanswered requests, for a call that has no token to make a repeat safe. */
  maxUnanswered?: number | undefined;
}

export function unknownOutcome({ operation, clientToken, groupName }: Identity, cause: unknown): OutcomeUnknownError {
  const advice = clientToken
    ? `Repeat the call with the same input and its idempotencyKey, or else ClientToken ${quote(clientToken)}; that creates nothing twice.`
    : groupName
      ? `Repeat the call for group ${quote(groupName)} with ifExists: 'adopt'.`
      : 'Look at the resource before you repeat the call.';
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
export async function create<T>(call: Call, creation: Creation<T>): Promise<T> {
  const { operation, diagnosis, repeatable, maxUnanswered = Infinity } = creation;
  let unanswered = 0;

  const attempt = async (): Promise<Outcome<T>> => {
    const outcome = await creation.send(unanswered > 0);
    if (outcome.type === 'answered') return outcome;
    if (outcome.type === 'unknown') unanswered++;
    const next = (await creation.recover?.(outcome, unanswered > 0)) ?? outcome;
    if (next.type === 'resend') return attempt();
    if (next.type !== 'disproved') return next;
    unanswered = 0;
    return { type: 'refused', reason: 'other', error: next.error };
  };
  const policy: Policy = (failure, usual) =>
    diagnosis.isHopeless(failure) || unanswered >= maxUnanswered ? undefined : (failure.budget ?? usual);

  call.waitFor(`${operation} to succeed`);
  try {
    const outcome = await retry(call, operation, attempt, policy);
    if (outcome.type === 'answered') return outcome.output;
    throw unanswered > 0 ? outcome.error : await diagnosis.explain(outcome, nothingWas('launched', repeatable));
  } catch (error) {
    if (unanswered > 0) throw unknownOutcome(creation, error);
    throw asDeadlineError(error, nothingWas('created', repeatable));
  } finally {
    diagnosis.stop();
  }
}
