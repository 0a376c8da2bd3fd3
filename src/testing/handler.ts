import { schemasOf } from '../sdk/schema.js';
import { carryOut, type Service, SERVICES, type Stub } from './services.js';
import type { Fault, SimulatedRequest } from './types.js';
import { type Dialect, readInput, writeError, writeOutput } from './wire.js';
import { AwsError, type World } from './world.js';

function refusalFor(effect: Fault['effect'] | undefined, dialect: Dialect): AwsError | undefined {
  if (typeof effect === 'object') return new AwsError(effect.code, effect.message, effect.status);
  const ec2 = dialect === 'ec2';
  switch (effect) {
    case 'throttled':
      return ec2
        ? new AwsError('RequestLimitExceeded', 'Request limit exceeded.', 503)
        : new AwsError('Throttling', 'Rate exceeded');
    case 'denied':
      return new AwsError(
        ec2 ? 'UnauthorizedOperation' : 'AccessDenied',
        'You are not authorized to perform this operation.',
        403,
      );
    case 'server-error':
      return new AwsError(ec2 ? 'InternalError' : 'InternalFailure', 'An internal error has occurred', 500);
    default:
      return undefined;
  }
}

/** On the global setTimeout, which fake timers replace. It fails as the SDK's own handler does on an abort. */
function travel(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve, reject) => {
    const abort = (): void => {
      clearTimeout(timer);
      reject(Object.assign(new Error('Request aborted'), { name: 'AbortError' }));
    };
    const arrive = (): void => {
      signal?.removeEventListener('abort', abort);
      resolve();
    };
    const timer = ms > 0 && ms < Infinity ? setTimeout(arrive, ms) : undefined;
    if (signal?.aborted) abort();
    else if (ms === 0) resolve();
    else signal?.addEventListener('abort', abort, { once: true });
  });
}

type Handle = (request: { body?: unknown }, options?: { abortSignal?: AbortSignal }) => Promise<object>;

/** The SDK request handler: it takes a request off the wire, lets faults strike, and answers in XML. */
export function createHandler(
  world: World,
  log: SimulatedRequest[],
  stubs: Stub[],
  allows: (service: Service, action: string) => boolean,
): { handle: Handle } {
  const createdAt = Date.now();

  const handle: Handle = async ({ body }, { abortSignal } = {}) => {
    const parameters = new URLSearchParams(typeof body === 'string' ? body : '');
    const service = SERVICES[parameters.get('Version') ?? ''];
    if (!service) throw new Error('The simulator knows only EC2, IAM and Auto Scaling.');
    const { sdk, dialect } = service;
    const action = parameters.get('Action') ?? '';
    const { input: inputSchema, output: outputSchema } = schemasOf(sdk[`${action}$`]);
    const input = readInput(parameters, inputSchema, dialect);
    const entry = { action, input, atMs: Date.now() - createdAt, outcome: 'in-flight' };
    await travel(0, abortSignal);
    log.push(entry);
    await travel(world.options.latencyMs / 2, abortSignal);

    const effect = allows(service, action) ? world.strike(action, true) : 'throttled';
    let refusal = refusalFor(effect, dialect);
    let xml = '';
    try {
      if (!refusal || (effect === 'server-error' && world.random() < 0.5)) {
        xml = writeOutput(
          action,
          await carryOut(world, service, stubs, action, structuredClone(input)),
          outputSchema,
          dialect,
        );
      }
    } catch (error) {
      if (!(error instanceof AwsError)) throw error;
      refusal ??= error;
    }
    entry.outcome = effect === 'lost-reply' || effect === 'hung-reply' ? effect : (refusal?.code ?? 'ok');

    await travel(effect === 'hung-reply' ? Infinity : world.options.latencyMs / 2, abortSignal);
    if (effect === 'lost-reply') throw Object.assign(new Error('socket hang up'), { code: 'ECONNRESET' });
    const reply = Buffer.from(refusal ? writeError(refusal.code, refusal.message, dialect) : xml);
    return { response: { statusCode: refusal?.status ?? 200, headers: { 'content-type': 'text/xml' }, body: reply } };
  };
  return { handle };
}
