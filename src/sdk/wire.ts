import { codeOf, fieldsOf, isNetwork, messageOf, read } from '../rules/classify.js';
import { SIGNATURE } from '../rules/launch.js';
import { abortable } from './abortable.js';
import { answered, type Budget, type Failure, noAnswer, type Outcome } from './outcome.js';

type Headers = Record<string, string | undefined>;
export interface Args {
  input: Record<string, unknown>;
  request?: { headers?: Headers; body?: unknown };
}
export interface Result {
  output: object;
  response?: { statusCode?: number; headers?: Headers; body?: unknown };
}
export type Handler = (args: Args) => Promise<Result>;

/** What our middleware saw of one attempt. A stubbed `send` runs no middleware, and leaves this empty. */
export interface Seen {
  /** The SDK is still finding credentials and an endpoint. */
  preparing?: boolean;
  /** The requests given to the HTTP handler. There are several only if the SDK's retries could not be switched off. */
  requests: number;
  /** `start` is the start of an XML body. */
  reply?: { status: number; headers: Headers; start?: string } | undefined;
  /** The plugin's budget for the error, if it has one. */
  budget?: Budget | undefined;
}

/** One attempt on its way. */
export interface Wire extends Seen {
  /** Aborts with the call, or when AWS stays silent. */
  stop: AbortController;
  silence?: NodeJS.Timeout;
}

const ANSWER_TIMEOUT_MS = 60_000;

/** The last place in a middleware stack, next to the HTTP handler. */
export const INNERMOST = { step: 'deserialize', priority: 'low' };

/** Passes a request to the HTTP handler, and notes the reply as it was before the SDK parsed it. */
export async function transmit(wire: Wire, next: Handler, args: Args): Promise<Result> {
  wire.stop.signal.throwIfAborted();
  wire.silence ??= setTimeout(() => wire.stop.abort(new Error('AWS gave no answer in 60 s.')), ANSWER_TIMEOUT_MS);
  wire.requests++;
  const result = await next(args);
  const { response = {} } = result;
  const { statusCode: status = 200, body = Buffer.alloc(0) } = response;
  const headers = Object.entries(response.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value] as const);
  wire.reply = { status, headers: Object.fromEntries(headers) };
  if (!args.request?.headers?.['content-type']?.includes('x-www-form')) return result;

  if (Symbol.asyncIterator in Object(body)) {
    // A body that is cut off has no code.
    wire.reply.start = '';
    const chunks: Buffer[] = [];
    for await (const chunk of body as AsyncIterable<Buffer>) chunks.push(Buffer.from(chunk));
    response.body = Buffer.concat(chunks);
  }
  const bytes = response.body ?? body;
  if (ArrayBuffer.isView(bytes)) wire.reply.start = Buffer.from((bytes as Buffer).subarray(0, 2000)).toString();
  return result;
}

/** The SDK takes any 200 for a success, even a proxy's empty one. A request id is no test: fakes may send none. */
const isAwsOutput = (output: object, { reply }: Seen): boolean =>
  reply?.start === undefined ||
  /^\s*(<\?[^>]*>\s*)?<(?!Error)[\w:]*(Response|Result)\b[^>]*>(?!\s*<Error)|<return>true/.test(reply.start) ||
  Object.entries(output).some(([key, value]) => key !== '$metadata' && value !== undefined);

function readRetryAfter({ 'retry-after': after = '', 'x-amz-retry-after': ms, date = '' }: Headers = {}): number {
  return Number(ms) || Number(after) * 1000 || Date.parse(after) - (Date.parse(date) || Date.now()) || 0;
}

/** Says what an error proves about its request. Without a `wire` it goes by the error alone. */
export function failureOf(error: unknown, wire: Seen = { requests: 1 }, signal?: AbortSignal): Failure {
  const { reply, requests, preparing, budget } = wire;
  const { $metadata = {}, $response } = fieldsOf(error);
  const reading = read(error);
  const status = reply?.status ?? $metadata.httpStatusCode ?? 0;
  // A proxy's error page has a status too, but no code of AWS's.
  const hasCode = reply?.start === undefined ? !/^(Unknown|Error)$/.test(codeOf(error)) : reply.start.includes('<Code');
  const fromAws = status >= 400 && hasCode;

  let { reason } = reading;
  // With a wrong clock the SDK sets its flag on every error, so the code must be about the signature too.
  const mended = $metadata.clockSkewCorrected || $metadata.credentialsInvalidated;
  if (SIGNATURE.test(codeOf(error)) && (mended || messageOf(error).includes('Signature expired'))) {
    reason = 'stale-signature';
  } else if (reply && !fromAws && status >= 300 && reason !== 'throttled') reason = 'no-answer';
  const cutOff = signal?.aborted && !fromAws;

  let refused: boolean;
  if (requests === 0 && !$response) refused = preparing || (reason !== 'no-answer' && !cutOff);
  else if (requests > 1 || cutOff || reason === 'no-answer') refused = false;
  else if (reply) refused = fromAws && (status < 500 || (reason !== 'other' && !isNetwork(reason)));
  // The handler threw: a connection that was never opened, or a fake's stand-in for AWS's refusal.
  else refused = fromAws || reason !== 'other';

  const type = refused ? 'refused' : 'unknown';
  if (cutOff) return { type, reason: 'no-answer', error: signal.reason, unsent: refused };
  const unsent = preparing || (refused && reason === 'not-delivered');
  const retryAfterMs = readRetryAfter(reply?.headers ?? $response?.headers);
  return { ...reading, type, reason, error, unsent, retryAfterMs, budget: refused ? budget : undefined };
}

/** Makes one attempt, and says what became of it. `parsed` finds the SDK's output in its result. */
export async function exchange<T>(
  signal: AbortSignal,
  attempt: (wire: Wire) => Promise<T>,
  parsed: (result: T) => unknown = (result) => result,
): Promise<Outcome<T>> {
  signal.throwIfAborted();
  const wire: Wire = { requests: 0, stop: new AbortController() };
  const abort = (): void => wire.stop.abort(signal.reason);
  signal.addEventListener('abort', abort);
  try {
    const result = await abortable(wire.stop.signal, Promise.resolve(attempt(wire)));
    return isAwsOutput(parsed(result) as object, wire) ? answered(result) : noAnswer("AWS's");
  } catch (error) {
    return failureOf(error, wire, wire.stop.signal);
  } finally {
    signal.removeEventListener('abort', abort);
    clearTimeout(wire.silence);
  }
}
