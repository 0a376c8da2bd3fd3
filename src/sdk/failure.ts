import { isNetwork, read } from '../rules/classify.js';
import { type Reason, SIGNATURE } from '../rules/launch.js';
import { conceal, type Values } from '../rules/quoted.js';
import { codeOf, fieldsOf, messageOf } from '../rules/thrown.js';
import { now } from '../util/clock.js';
import type { Failure } from './outcome.js';

export type Headers = Record<string, string | undefined>;

/** What our middleware saw of one attempt. A stubbed `send` runs no middleware, and leaves this empty. */
export interface Seen {
  /** The SDK is still finding credentials and an endpoint. */
  preparing?: boolean;
  /** The requests given to the HTTP handler. There are several only if the SDK's retries could not be switched off. */
  requests: number;
  /** `start` is the start of an XML body. */
  reply?: { status: number; headers: Headers; start?: string } | undefined;
  /** The request's strings, which the error may quote. */
  values?: () => Values;
  /** When it was given to the HTTP handler. */
  sentAt?: number;
  /** Set by the plugin, if the client has it. */
  advisor?: (failure: Failure) => Failure['advise'];
}

/** All that decides what an error proves. */
interface Facts {
  /** Our middleware passed no request to the HTTP handler, and the error has no response. */
  unseen: boolean;
  preparing: boolean;
  several: boolean;
  /** An abort, or 60 s of silence, came before any refusal of AWS's. */
  cutOff: boolean;
  /** The HTTP handler gave a reply. */
  replied: boolean;
  status: number;
  /** The error has a status of 400 or more and a code of AWS's. A proxy's error page has a status, but no code. */
  fromAws: boolean;
  reason: Reason;
}

/** The first row that holds decides. If none does, the outcome is unknown. */
const PROOF: [verdict: Failure['type'], holds: (facts: Facts) => boolean][] = [
  // The SDK was still finding credentials or an endpoint.
  ['refused', ({ unseen, preparing }) => unseen && preparing],
  // The SDK's own retries may hide a lost reply behind this error.
  ['unknown', ({ several }) => several],
  // We stopped listening.
  ['unknown', ({ cutOff }) => cutOff],
  // A cut connection, a generic 5xx, or a page that is not AWS's.
  ['unknown', ({ reason }) => reason === 'no-answer'],
  // Middleware threw before the request left, or a stubbed `send` stands in for AWS's refusal.
  ['refused', ({ unseen }) => unseen],
  // A proxy answered, or something threw after a success.
  ['unknown', ({ replied, fromAws }) => replied && !fromAws],
  // AWS's own 4xx.
  ['refused', ({ replied, status }) => replied && status < 500],
  // AWS's own 5xx, with a code that is known to be a refusal, such as a shortage of capacity.
  ['refused', ({ replied, reason }) => replied && reason !== 'other' && !isNetwork(reason)],
  // The handler threw: a connection that was never opened, or a fake's stand-in for AWS's refusal.
  ['refused', ({ replied, fromAws, reason }) => !replied && (fromAws || reason !== 'other')],
];

/** The SDK found no code in the reply, or could not parse it. */
export const lacksCode = (error: unknown): boolean => /^(Unknown|(Syntax)?Error)$/.test(codeOf(error));

function factsOf(error: unknown, reason: Reason, { reply, requests, preparing = false }: Seen, aborted = false): Facts {
  const { $metadata = {}, $response } = fieldsOf(error);
  const status = reply?.status ?? $metadata.httpStatusCode ?? 0;
  const hasCode = reply?.start === undefined ? !lacksCode(error) : reply.start.includes('<Code');
  const fromAws = status >= 400 && hasCode;
  // With a wrong clock the SDK sets its flag on every error, so the code must be about the signature too.
  const mended = $metadata.clockSkewCorrected || $metadata.credentialsInvalidated;
  const isStale = SIGNATURE.test(codeOf(error)) && (mended || messageOf(error).includes('Signature expired'));
  const isPage = reply && !fromAws && status >= 300 && reason !== 'throttled';
  return {
    unseen: requests === 0 && !$response,
    preparing,
    several: requests > 1,
    cutOff: aborted && !fromAws,
    replied: reply !== undefined,
    status,
    fromAws,
    // What a credential provider does not find is not the thing that the request is about.
    reason: isStale ? 'stale-signature' : isPage ? 'no-answer' : preparing && reason === 'not-found' ? 'other' : reason,
  };
}

function readRetryAfter({ 'retry-after': after = '', 'x-amz-retry-after': ms, date = '' }: Headers = {}): number {
  return Number(ms) || Number(after) * 1000 || Date.parse(after) - (Date.parse(date) || Date.now()) || 0;
}

/** Says what an error proves about its request. Without `seen` it goes by the error alone. */
export function failureOf(error: unknown, seen: Seen = { requests: 1 }, signal?: AbortSignal): Failure {
  const values = seen.values?.();
  if (values) conceal(error, values);
  const reading = read(error);
  const facts = factsOf(error, reading.reason, seen, signal?.aborted);
  const [type = 'unknown'] = PROOF.find(([, holds]) => holds(facts)) ?? [];
  const refused = type === 'refused';
  const tookMs = seen.sentAt === undefined ? 0 : now() - seen.sentAt;
  if (facts.cutOff) return { type, reason: 'no-answer', error: signal?.reason, unsent: refused, tookMs };
  const failure: Failure = {
    ...reading,
    type,
    reason: facts.reason,
    error,
    unsent: facts.preparing || (refused && facts.reason === 'not-delivered'),
    secrets: values?.secret,
    tookMs,
    retryAfterMs: readRetryAfter(seen.reply?.headers ?? fieldsOf(error).$response?.headers),
  };
  return refused && seen.advisor ? { ...failure, advise: seen.advisor(failure) } : failure;
}
