// What the plugin needs to know of the SDK's middleware stack and context.
import type { Values } from '../rules/quoted.js';
import { fieldsOf } from '../rules/thrown.js';
import { schemasOf } from './schema.js';
import { valuesIn } from './secrets.js';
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
  [OWN_REQUEST]?: Wire;
  /** While S3's `followRegionRedirects` has set this, a request holds the whole client in that region. */
  __s3RegionRedirect?: string | undefined;
  __smithy_context?: {
    abortSignal?: unknown;
    operationSchema?: unknown;
    selectedHttpAuthScheme?: {
      identity?: { accessKeyId?: string; accountId?: string };
      httpAuthOption?: { signingProperties?: { region?: string; config?: { maxAttempts?: () => Promise<number> } } };
    };
  };
}

export type Middleware = (next: Handler, context: Context) => Handler;

/** The context's names are string literals in the SDK, which minifiers leave alone. */
export const serviceIn = ({ clientName = '' }: Context): string => clientName.slice(0, -'Client'.length);
export const operationIn = ({ commandName = '' }: Context): string => commandName.slice(0, -'Command'.length);

/** The strings of a call's input or output, secret or not. */
export const valuesOf = (context: Context, side: 'input' | 'output', data: object): Values =>
  valuesIn(operationIn(context), schemasOf(context.__smithy_context?.operationSchema)[side], data);

export const ownRequestIn = (context: Context): Wire | undefined => context[OWN_REQUEST];

/** Older SDKs do not show it. */
export function abortSignalIn(context: Context): AbortSignal | undefined {
  const signal = context.__smithy_context?.abortSignal;
  return signal instanceof AbortSignal ? signal : undefined;
}

/** Where a request goes, and under whose credentials. */
export interface Place {
  service: string;
  region: string;
  account: string | undefined;
  accessKeyId: string | undefined;
}

/** The client's region and credentials, which show once the request has been serialised. */
export function placeOf(context: Context): Place {
  const { httpAuthOption, identity } = context.__smithy_context?.selectedHttpAuthScheme ?? {};
  const region = httpAuthOption?.signingProperties?.region ?? '';
  return { service: serviceIn(context), region, account: identity?.accountId, accessKeyId: identity?.accessKeyId };
}

export const maxAttemptsIn = (context: Context): Promise<number> | number =>
  context.__smithy_context?.selectedHttpAuthScheme?.httpAuthOption?.signingProperties?.config?.maxAttempts?.() ?? 3;

/** The size of a request's body. A stream has none: its first request has used it up, so it cannot be sent again. */
export function bodyBytes({ request }: Args): number | undefined {
  const body = request?.body ?? '';
  return typeof body === 'string' ? body.length : ArrayBuffer.isView(body) ? body.byteLength : undefined;
}

export const attemptsOf = (outputOrError: unknown): number => fieldsOf(outputOrError).$metadata?.attempts ?? 1;

export function setAttempts(outputOrError: unknown, attempts: number): void {
  const { $metadata } = fieldsOf(outputOrError);
  if ($metadata && attempts > 0) $metadata.attempts = attempts;
}

/** From the outside in. */
export interface Entries {
  call: Middleware;
  token: Middleware;
  /** Outside the SDK's retries. */
  wait: Middleware;
  /** Just inside the SDK's retries. `isInside` is false if the stack has no such entry, and this one is then placed next to `wait`. */
  attempt: (isInside: boolean) => Middleware;
  wire: Middleware;
}

/** Adds the plugin's entries, in place of any earlier plugin's. */
export function addToStack(stack: Stack, { call, token, wait, attempt, wire }: Entries): void {
  const named = (name: string): object => ({ name, tags: ['AWS_SETTLE'], override: true });
  const add = (middleware: Middleware, name: string, place: object): void =>
    stack.add(middleware as never, { ...named(name), ...place } as never);
  const entries = stack.identify?.() ?? [];
  // A command's own stack gets the client's middleware only when it is sent.
  const isClient = entries.some((entry) => entry.endsWith(' - build') && !entry.startsWith('awsSettle'));
  const hasRetries = !isClient || entries.some((entry) => entry.startsWith(`${SDK_RETRY.name} `));
  const beforeRetries = { step: 'build', priority: 'low' };

  add(call, 'awsSettleCall', { step: 'initialize', priority: 'high' });
  add(token, 'awsSettleToken', { step: 'initialize', priority: 'normal' });
  add(wait, 'awsSettleWait', beforeRetries);
  // An entry that is placed beside a missing one would fail every call.
  const inside = { ...named('awsSettleAttempt'), toMiddleware: SDK_RETRY.name, relation: 'after' };
  if (hasRetries) stack.addRelativeTo(attempt(true) as never, inside as never);
  else add(attempt(false), 'awsSettleAttempt', beforeRetries);
  add(wire, 'awsSettleWire', INNERMOST);
}
