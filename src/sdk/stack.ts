// What the plugin needs to know of the SDK's middleware stack and context.
import { OWN_REQUEST, SDK_RETRY } from './send.js';
import { type Args, type Handler, INNERMOST, type Wire } from './wire.js';

export interface Stack {
  add(middleware: never, options: never): void;
  addRelativeTo(middleware: never, options: never): void;
  identify?(): string[];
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

/** From the outside in. */
const PLACES = {
  outermost: { name: 'awsSettleCall', step: 'initialize', priority: 'high' },
  beforeSerializing: { name: 'awsSettleToken', step: 'initialize' },
  beforeRetries: { name: 'awsSettleWait', step: 'build', priority: 'low' },
  pastRetries: { name: 'awsSettleAttempt', toMiddleware: SDK_RETRY.name, relation: 'after' },
  innermost: { name: 'awsSettleWire', ...INNERMOST },
};

/** `pastRetries` is left out where the SDK's retries are not in their place: the stack would fail every call. */
export function addToStack(stack: Stack, middleware: Record<keyof typeof PLACES, Middleware>): void {
  const entries = stack.identify?.().filter((entry) => !entry.startsWith('awsSettle')) ?? [];
  // A command's own stack gets the client's middleware only when it is sent.
  const isClient = entries.some((entry) => entry.endsWith(' - build'));
  const hasRetries = !isClient || entries.some((entry) => entry.startsWith(`${SDK_RETRY.name} `));
  for (const place of Object.keys(PLACES) as (keyof typeof PLACES)[]) {
    // An override must repeat the priority, which the stack fills in.
    const options = { priority: 'normal', ...PLACES[place], override: true };
    if (place !== 'pastRetries') stack.add(middleware[place] as never, options as never);
    else if (hasRetries) stack.addRelativeTo(middleware[place] as never, options as never);
  }
}
