import { abortable } from '../util/signals.js';
import { isStubbed, isSurelyReal } from './stub.js';

/** The little that we need of an SDK client. A test's bare `{ send }` has no configuration. */
export interface Client {
  send(command: never, options: { abortSignal: AbortSignal }): Promise<unknown>;
  config?: {
    serviceId?: unknown;
    region?: () => Promise<string>;
    isCustomEndpoint?: boolean | undefined;
    ignoreConfiguredEndpointUrls?: boolean | undefined;
    serviceConfiguredEndpoint?: (() => Promise<string | undefined>) | undefined;
    protocolSettings?: { defaultNamespace?: unknown };
  };
}

export const serviceOf = (client: Client): unknown => client.config?.serviceId;

/** The namespace of the client's commands, such as `com.amazonaws.ec2`. */
export const namespaceOf = (client: Client): unknown => client.config?.protocolSettings?.defaultNamespace;

/** Never throws. If the setting is missing or time is up, the first request fails with the proper error. */
async function settingOf<T>(signal: AbortSignal, read: () => Promise<T> | undefined): Promise<T | undefined> {
  try {
    return await abortable(signal, Promise.resolve(read()));
  } catch {
    return undefined;
  }
}

export const regionOf = (client: Client, signal: AbortSignal): Promise<string | undefined> =>
  settingOf(signal, () => client.config?.region?.());

/** Until it has sent a request, a client has not looked for an endpoint in the environment or the configuration files. */
export async function hasCustomEndpoint(client: Client, signal: AbortSignal): Promise<boolean> {
  const { isCustomEndpoint, ignoreConfiguredEndpointUrls, serviceConfiguredEndpoint } = client.config ?? {};
  if (isCustomEndpoint || ignoreConfiguredEndpointUrls || isStubbed(client)) return isCustomEndpoint === true;
  return Boolean(await settingOf(signal, () => serviceConfiguredEndpoint?.()));
}

/**
 * Where a call's requests go: calls share requests only under the same `sharer` and `region`. One client may serve a
 * region for each caller, as from AsyncLocalStorage. A stub expects each call's own request.
 */
export async function destinationOf(
  client: Client,
  call: { signal: AbortSignal },
): Promise<{ sharer: object; region: string | undefined }> {
  return { sharer: isSurelyReal(client) ? client : call, region: await regionOf(client, call.signal) };
}

/** The clients whose endpoint has answered, and by how much its clock is ahead, if it has said. */
const answers = new WeakMap<object, number | undefined>();

export function noteAnswer(client: Client, dateHeader = ''): void {
  const offset = Date.parse(dateHeader) - Date.now();
  answers.set(client, Number.isNaN(offset) ? answers.get(client) : offset);
}

export const hasAnswered = (client: Client): boolean => answers.has(client);

/** Whether `awsTime` rests on a Date header from AWS, and not only on this machine's clock. */
export const knowsAwsTime = (client: Client): boolean => answers.get(client) !== undefined;

/** The time on AWS's clock, to compare with the times that it reports. It may be a second early, but is never late. */
export const awsTime = (client: Client): number => Date.now() + (answers.get(client) ?? 0);
