// What the plugin needs to know of the SDK's middleware stack and context.
import { OWN_REQUEST, SDK_RETRY } from './send.js';
import { type Args, type Handler, INNERMOST, type Wire } from './wire.js';

export interface Stack {
  add(middleware: never, options: never): void;
  addRelativeTo(middleware: never, options: never): void;
  identify?(): string[];
}

/** For each command, a client joins its stack with the command's, and resolves the two into one handler. */
interface ClientStack extends Stack {
  concat: (command: unknown) => Stack & { resolve: (handler: Handler, context: Context) => Handler };
  clone: () => Stack;
}

export interface Context {
  clientName?: string;
  commandName?: string;
  [OWN_REQUEST]?: Wire | true;
  __smithy_context?: {
    abortSignal?: unknown;
    selectedHttpAuthScheme?: {
      httpAuthOption?: { signingProperties?: { region?: string; config?: { maxAttempts?: () => Promise<number> } } };
    };
  };
}

export type Middleware = (next: Handler, context: Context) => Handler;

/** The context's names are string literals in the SDK, which minifiers leave alone. */
export const serviceIn = ({ clientName = '' }: Context): string => clientName.slice(0, -'Client'.length);
export const operationIn = ({ commandName = '' }: Context): string => commandName.slice(0, -'Command'.length);

export const ownRequestIn = (context: Context): Wire | true | undefined => context[OWN_REQUEST];

/** Older SDKs do not show it. */
export function abortSignalIn(context: Context): AbortSignal | undefined {
  const signal = context.__smithy_context?.abortSignal;
  return signal instanceof AbortSignal ? signal : undefined;
}

/** The client's settings, which show once the request has been serialised. */
export function settingsIn(context: Context): { region: string; maxAttempts: () => Promise<number> | number } {
  const { region = '', config } =
    context.__smithy_context?.selectedHttpAuthScheme?.httpAuthOption?.signingProperties ?? {};
  return { region, maxAttempts: () => config?.maxAttempts?.() ?? 3 };
}

/** A stream has been used up by its first request. */
export const canResend = ({ request }: Args): boolean =>
  typeof (request?.body ?? '') === 'string' || ArrayBuffer.isView(request?.body);

/** From the outside in. An override must repeat the priority, which the stack would otherwise fill in. */
const PLACES = {
  outermost: { name: 'awsSettleCall', step: 'initialize', priority: 'high', override: true },
  beforeSerializing: { name: 'awsSettleToken', step: 'initialize', priority: 'normal', override: true },
  beforeRetries: { name: 'awsSettleWait', step: 'build', priority: 'low', override: true },
  pastRetries: { name: 'awsSettleAttempt', toMiddleware: SDK_RETRY.name, relation: 'after', override: true },
  innermost: { name: 'awsSettleWire', ...INNERMOST, override: true },
};
export type Place = keyof typeof PLACES;
export const EVERY_PLACE = Object.keys(PLACES) as Place[];

/**
 * Adds middleware to a client's or a command's stack. The SDK copies a client's stack for every command, at about 2% of
 * a call's CPU for each entry. So for a client we add to that copy, and only at the places that the command needs.
 */
export function addToStack(
  stack: Stack,
  middleware: Record<Place, Middleware>,
  placesFor: (context: Context) => Place[],
): void {
  const entries = stack.identify?.() ?? [];
  // A command's own stack gets the client's middleware only when it is sent.
  const isClient = entries.some((entry) => entry.endsWith(' - build'));
  // Where the SDK's retries are not in their place, middleware that goes beside them would fail every call.
  const hasRetries = !isClient || entries.some((entry) => entry.startsWith(`${SDK_RETRY.name} `));
  const add = (target: Stack, places: Place[]): void => {
    for (const place of places) {
      if (place !== 'pastRetries') target.add(middleware[place] as never, PLACES[place] as never);
      else if (hasRetries) target.addRelativeTo(middleware[place] as never, PLACES[place] as never);
    }
  };
  if (!isClient) return add(stack, EVERY_PLACE);

  const { concat, clone } = stack as ClientStack;
  // Entries would go along with a clone, so this must too.
  (stack as ClientStack).clone = () => {
    const copy = clone();
    addToStack(copy, middleware, placesFor);
    return copy;
  };
  (stack as ClientStack).concat = (command) => {
    const joined = concat(command);
    const { resolve } = joined;
    joined.resolve = (handler, context) => {
      add(joined, placesFor(context));
      return resolve(handler, context);
    };
    return joined;
  };
}
