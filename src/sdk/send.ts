import { type Client, noteDateHeader } from './client.js';
import type { Outcome } from './outcome.js';
import { type Handler, INNERMOST, outcomeOf, transmit, type Wire } from './wire.js';

const ANSWER_TIMEOUT_MS = 60_000;

/** Set on the middleware context of our own requests, so that the plugin, of any installed copy, does not retry them. */
export const OWN_REQUEST = 'awsSettleOwnRequest';

/** The place of the SDK's retries in a middleware stack. */
export const SDK_RETRY = { name: 'retryMiddleware', step: 'finalizeRequest', priority: 'high' } as const;

/** The little that we need of an SDK command, whichever service and version it is from. */
export interface Command<Output> {
  middlewareStack: { add(middleware: never, options: never): void };
  resolveMiddleware(...args: never[]): (args: never) => Promise<{ output: Output }>;
}

/**
 * Sends a new command as exactly one request. It takes the place of the SDK's retries on this command, because those
 * hide a lost reply behind a later refusal, ignore our pacing, and leave timers running past a deadline.
 */
export async function send<Output>(
  signal: AbortSignal,
  client: Client,
  command: Command<Output>,
): Promise<Outcome<Output>> {
  signal.throwIfAborted();
  const wire: Wire = { requests: 0 };
  const request = new AbortController();
  const abort = (): void => request.abort(signal.reason);
  const silence = (): void =>
    request.abort(Object.assign(new Error('AWS gave no answer in 60 s.'), { name: 'TimeoutError' }));
  let timer: NodeJS.Timeout | undefined;

  const noRetries = (next: Handler, context: Record<string, unknown>): Handler => {
    context[OWN_REQUEST] = wire;
    wire.preparing = true;
    return (args) => {
      request.signal.throwIfAborted();
      wire.preparing = false;
      timer ??= setTimeout(silence, ANSWER_TIMEOUT_MS);
      return next(args);
    };
  };
  const watch =
    (next: Handler): Handler =>
    (args) =>
      transmit(wire, next, args);
  command.middlewareStack.add(noRetries as never, { ...SDK_RETRY, override: true } as never);
  command.middlewareStack.add(watch as never, INNERMOST as never);

  signal.addEventListener('abort', abort);
  const attempt = (): Promise<Output> =>
    client.send(command as never, { abortSignal: request.signal }) as Promise<Output>;
  const outcome = await outcomeOf(request.signal, wire, attempt, (output) => output as object);
  signal.removeEventListener('abort', abort);
  clearTimeout(timer);
  noteDateHeader(client, wire.reply?.headers.date);
  const silent = outcome.type !== 'answered' && outcome.error === request.signal.reason && !signal.aborted;
  return silent && request.signal.aborted ? { ...outcome, reason: 'no-answer' } : outcome;
}
