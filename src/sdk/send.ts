import { type Client, noteAnswer } from './client.js';
import { isAnswer, type Outcome } from './outcome.js';
import { namesOf, schemasOf } from './schema.js';
import { valuesIn } from './secrets.js';
import { noteRequest } from './stub.js';
import { exchange, type Handler, INNERMOST, transmit, type Wire } from './wire.js';

/** Set on the middleware context of our own requests, so that the plugin, of any installed copy, does not retry them. */
export const OWN_REQUEST = 'awsSettleOwnRequest';

/** The place of the SDK's retries in a middleware stack. */
export const SDK_RETRY = { name: 'retryMiddleware', step: 'finalizeRequest', priority: 'high' } as const;

/** The little that we need of an SDK command, whichever service and version it is from. */
export interface Command<Output> {
  input?: unknown;
  schema?: unknown;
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
  let seen: Wire | undefined;
  let ranMiddleware = false;
  const attempt = (wire: Wire): Promise<Output> => {
    seen = wire;
    wire.values = () => valuesIn(namesOf(command).operation, schemasOf(command.schema).input, command.input);
    const noRetries = (next: Handler, context: Record<string, unknown>): Handler => {
      noteRequest(client, (ranMiddleware = true));
      context[OWN_REQUEST] = wire;
      wire.preparing = true;
      return (args) => {
        wire.preparing = false;
        return next(args);
      };
    };
    const watch =
      (next: Handler): Handler =>
      (args) =>
        transmit(wire, next, args);
    command.middlewareStack.add(noRetries as never, { ...SDK_RETRY, override: true } as never);
    command.middlewareStack.add(watch as never, INNERMOST as never);
    return client.send(command as never, { abortSignal: wire.stop.signal }) as Promise<Output>;
  };
  const outcome = await exchange(signal, attempt);
  // A wrapper may throw before it passes a request on, so only an answer shows a stub.
  if (outcome.type === 'answered' && !ranMiddleware) noteRequest(client, false);
  if (seen?.reply && isAnswer(outcome)) noteAnswer(client, seen.reply.headers.date);
  return outcome;
}
