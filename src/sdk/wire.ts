import { now } from '../util/clock.js';
import { abortable } from '../util/signals.js';
import { failureOf, type Headers, type Seen } from './failure.js';
import { answered, noAnswer, type Outcome } from './outcome.js';

export interface Args {
  input: Record<string, unknown>;
  request?: { headers?: Headers; body?: unknown };
}
export interface Result {
  output: object;
  response?: { statusCode?: number; headers?: Headers; body?: unknown };
}
export type Handler = (args: Args) => Promise<Result>;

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
  wire.sentAt = now();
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
