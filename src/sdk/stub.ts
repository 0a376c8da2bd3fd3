// Tells a test's stub from a real client. Both may have a `send` of their own, but only a real client runs middleware.

/** Every `send` that a client has or inherits. A plain client has one, from the SDK's base class. */
function sendsOf(holder: object | null): unknown[] {
  if (!holder) return [];
  const own = Object.hasOwn(holder, 'send') ? [(holder as { send: unknown }).send] : [];
  return [...own, ...sendsOf(Object.getPrototypeOf(holder) as object | null)];
}

/** What each client's latest request showed. It holds only while the client has the same `send`s, as a test may mock it later. */
const findings = new WeakMap<object, { sends: unknown[]; isStub: boolean }>();

export function noteRequest(client: object, ranMiddleware: boolean): void {
  findings.set(client, { sends: sendsOf(client), isStub: !ranMiddleware });
}

/** Until a request has shown otherwise, a client whose `send` is not the SDK's counts as a stub. */
export function isStubbed(client: object): boolean {
  const [sends, found] = [sendsOf(client), findings.get(client)];
  if (found?.sends.length === sends.length && found.sends.every((send, i) => send === sends[i])) return found.isStub;
  return (
    sends.length > 1 || [client, Object.getPrototypeOf(client) as object].some((one) => Object.hasOwn(one, 'send'))
  );
}

/** The spies of Jest, Vitest, node:test and Sinon. */
const isSpy = (send: unknown): boolean => 'mock' in Object(send) || 'isSinonProxy' in Object(send);

/** Whether the next request will be real too. A spy that has passed requests on can become a stub at any time. */
export const isSurelyReal = (client: object): boolean => !isStubbed(client) && !sendsOf(client).some(isSpy);
