import { type Call, replyOf, withCall } from '../core/call.js';
import { type InputIssue, issue } from '../core/errors.js';
import type { SettleOptions } from '../core/options.js';
import type { Policy } from '../core/retry.js';
import { sizeIssues } from '../input/size.js';
import { pacerFor, WAITERS } from '../pacing/pacer.js';
import { isNetwork } from '../rules/classify.js';
import { codeOf } from '../rules/thrown.js';
import { type Client, namespaceOf, serviceOf } from '../sdk/client.js';
import { answered, type Failure, type Outcome, outputOf } from '../sdk/outcome.js';
import { namesOf } from '../sdk/schema.js';
import { send } from '../sdk/send.js';
import { namesError, verdictOf, type Waiter } from '../sdk/waiter.js';
import { copyPlain, isPlain } from '../util/plain.js';
import { abortable } from '../util/signals.js';
import { quote } from '../util/text.js';
import { keepLooking, notFoundIn, type Sight, throughServerErrors, withPagesAsOutages } from './loop.js';
import { traceStates } from './states.js';

/**
 * A waiter's result, with `undefined` for the errors that it may accept. Older SDKs have only an untyped `reason`.
 * @inline
 */
type Reply<Result> = OrUndefined<Result[('final' extends keyof Result ? 'final' : 'reason') & keyof Result] & {}>;

/** @inline */
type OrUndefined<Value> = Value extends Error ? undefined : Value;

const policy: Policy = (failure, usual) => {
  // The waiter has taken it for a failure, or no request could be made.
  return failure.reason === 'not-found' || isUnsendable(failure) ? undefined : throughServerErrors(failure, usual);
};

/** Such as missing credentials, whose "not found" is not about the thing. */
const isUnsendable = ({ unsent, reason }: Failure): boolean => unsent === true && !isNetwork(reason);

function argumentIssues(client: Client, input: unknown): InputIssue[] {
  return [
    ...(typeof client?.send === 'function'
      ? []
      : issue('client', 'This is not an SDK v3 client.', "Give the waiter's client.")),
    ...(isPlain(input)
      ? sizeIssues(input)
      : issue('input', 'This is not an object.', "Give the input of the waiter's request.")),
  ];
}

/** Runs the waiter with no request, to check that it is one, and the client's. It gives the waiter's operation. */
async function operationOf(call: Call, client: Client, waiter: Waiter, input: object): Promise<string> {
  let command: object | undefined;
  const verdict = await abortable(
    call.signal,
    verdictOf(waiter, input, (sent) => ((command = sent), Promise.resolve({}))),
  );
  if (!command || !verdict) {
    call.assertValid(
      issue(
        'waiter',
        "This is not one of the SDK's waiters.",
        'Give a function such as waitUntilImageAvailable, and do not call it.',
      ),
    );
  }
  const { operation, namespace } = namesOf(command ?? {});
  if (namespace && (namespaceOf(client) ?? namespace) !== namespace) {
    const problem = `This is a client for ${quote(serviceOf(client))}, which has no ${operation} of this waiter's.`;
    call.assertValid(issue('client', problem, "Give a client from the waiter's package."));
  }
  return operation;
}

/**
 * Waits until one of the SDK's waiters is satisfied, by default for up to 10 minutes, and gives the last reply. The
 * waiter only says what "ready" means. The pauses, the deadline and the errors are ours.
 *
 * @returns The last reply, or `undefined` if the waiter accepted an error, as `waitUntilTableNotExists` does.
 * @throws {@link WaitError} for a failed state, or when time runs out. A denial, or any other error that waiting cannot
 * mend, is AWS's own, at once.
 */
export function waitUntil<Configuration extends { client: unknown }, Input, Result>(
  client: Configuration['client'],
  waiter: (configuration: Configuration, input: Input) => Promise<Result>,
  // This form keeps TypeScript from inferring `Input` here, so that a wrong key does not compile.
  input: [Input][Input extends unknown ? 0 : never],
  options: SettleOptions = {},
): Promise<Reply<Result>> {
  return withCall('read', options, async (call) => {
    const sender = client as Client;
    call.assertValid(argumentIssues(sender, input));
    const asked = copyPlain(input as object);
    const operation = await operationOf(call, sender, waiter, asked);
    const pacer = pacerFor(call, sender, WAITERS);

    const look = async (): Promise<Outcome<Sight<unknown>>> => {
      let sent: Promise<Outcome<object>> | undefined;
      let describe = (): string => '';
      const verdict = await verdictOf(waiter, asked, async (command) => {
        sent = pacer.run(call, () => send(call.signal, sender, command));
        const traced = traceStates(outputOf(await sent));
        describe = traced.describe;
        return traced.copy;
      });
      const outcome = await (sent as Promise<Outcome<object>>);
      if (outcome.type === 'answered') {
        const output = replyOf(call, operation, outcome.output);
        if (verdict === 'success') return answered({ type: 'done', value: output });
        return answered({ type: verdict === 'failure' ? 'failed' : 'pending', state: describe(), output });
      }
      call.signal.throwIfAborted();
      // Only AWS's own refusal can show that a thing is gone.
      if (outcome.type !== 'refused') return withPagesAsOutages(outcome);
      if (outcome.unsent || outcome.reason === 'throttled' || verdict === 'failure') return outcome;
      if (verdict === 'success') return answered({ type: 'done', value: undefined });
      const isNamed = (): Promise<boolean> => namesError(waiter, asked, outcome.error);
      return (
        notFoundIn(outcome) ??
        ((await isNamed()) ? answered({ type: 'pending', state: codeOf(outcome.error) }) : outcome)
      );
    };
    call.startWait(sender);
    return (await keepLooking(call, operation, look, policy)) as Reply<Result>;
  });
}
