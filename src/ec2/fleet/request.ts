import {
  CreateFleetCommand,
  type CreateFleetCommandInput,
  type CreateFleetCommandOutput,
  type EC2Client,
} from '@aws-sdk/client-ec2';
import { type Call, replyOf } from '../../core/call.js';
import { type Attempt, create, nothingWas } from '../../core/create.js';
import { endedBy, timeLimitOf } from '../../core/limit.js';
import { onlyThrottles } from '../../core/retry.js';
import { deriveToken, isRepeatable, tokenFor } from '../../core/token.js';
import { diagnoseProfile } from '../../iam/diagnosis.js';
import { pacerFor } from '../../pacing/pacer.js';
import { read } from '../../rules/classify.js';
import type { Reason } from '../../rules/launch.js';
import { type Failure, noAnswer, type Outcome } from '../../sdk/outcome.js';
import { send } from '../../sdk/send.js';
import { now } from '../../util/clock.js';
import { fleetIds, targetOf } from './capacity.js';
import { describeFleet } from './count.js';
import { emptyFleetError, FleetError } from './error.js';

type Output = CreateFleetCommandOutput;

const operation = 'CreateFleet';

interface FleetAttempt extends Attempt {
  /** The number of tokens that have been given up. */
  step: number;
  /** The empty fleet that this token gave last. */
  emptyId?: string | undefined;
  /** An earlier call has done the waiting for its empty fleets, so this one goes through them without a pause. */
  catchingUp: boolean;
}

/** The refusals that may pass. Where a reply mixes several, the first of these decides. */
const PASSING: Reason[] = ['profile', 'propagation', 'throttled', 'contention', 'not-found'];

/** An instant fleet reports its failures inside a 200. With no instance, that is a refusal. */
function refusalIn(call: Call, output: Output): Failure {
  const readings = (output.Errors ?? []).map((entry) => read(entry));
  const [passing] = PASSING.flatMap((reason) => readings.filter((reading) => reading.reason === reason));
  // Throttles are retried without limit, so a throttle beside a lasting error, such as a full pool, needs a limit here.
  const isMixed =
    (passing?.reason === 'throttled' || passing?.reason === 'contention') &&
    readings.some(({ reason }) => reason !== 'throttled' && reason !== 'contention');
  const budget = { key: 'mixed', ms: 0, limit: call.grace.limit, until: now() + call.grace.ms };
  const advise: Failure['advise'] = () => (isMixed ? { budget, reason: 'throttled', overrides: true } : undefined);
  return { reason: 'other', ...passing, type: 'refused', error: emptyFleetError(output), advise };
}

/** Whether a fleet is an earlier call's. This only saves time, so it needs no permission. */
async function isEarlier(call: Call, ec2: EC2Client, id: string): Promise<boolean> {
  const fleet = await describeFleet(call, ec2, id, onlyThrottles).catch(() => undefined);
  return Number(fleet?.CreateTime) < call.startedOn(ec2);
}

/**
 * Sends a fleet until it has an instance, or cannot get one. EC2 may replay an empty fleet for its token, or run it
 * anew. So the next token is used only once the same FleetId has come back, which proves that this one can launch
 * nothing. Every process then goes through the same tokens, and stops at the same one.
 */
export async function requestFleet(call: Call, ec2: EC2Client, input: CreateFleetCommandInput): Promise<Output> {
  const clientToken = tokenFor(operation, input.ClientToken, call.options.idempotencyKey);
  const repeatable = isRepeatable(call, input);
  const pacer = pacerFor(call, ec2, operation);

  const sendOnce = async ({ step }: FleetAttempt): Promise<Outcome<Output>> => {
    // A stored format: see docs/formats.md.
    const ClientToken = step === 0 ? clientToken : deriveToken(clientToken, 'fleet', String(step));
    const sentAt = now();
    const outcome = await send(call.signal, ec2, new CreateFleetCommand({ ...input, ClientToken }));
    if (outcome.type !== 'answered') return outcome;
    const output = replyOf(call, operation, outcome.output);
    if (fleetIds(output).length > 0) return outcome;
    if (!output.FleetId && !output.Errors?.length && output.$metadata?.httpStatusCode) return noAnswer('a fleet');
    const isEmpty = input.Type === 'instant' && targetOf(input) > 0;
    return isEmpty ? { ...refusalIn(call, output), tookMs: now() - sentAt } : outcome;
  };

  const created = create<Output, FleetAttempt>(call, {
    operation,
    first: { clientToken, step: 0, catchingUp: repeatable },
    repeatable,
    diagnosis: diagnoseProfile(call, operation, input),
    send: (attempt, _, hold) => pacer.run(call, () => hold().then(() => sendOnce(attempt))),
    async recover(failure, attempt) {
      const id = failure.error instanceof FleetError ? failure.error.output.FleetId : undefined;
      if (!id || failure.reason === 'other') return failure;
      if (id === attempt.emptyId) {
        return { type: 'resend', attempt: { ...attempt, step: attempt.step + 1, emptyId: undefined } };
      }
      const catchingUp = attempt.catchingUp && attempt.emptyId === undefined && (await isEarlier(call, ec2, id));
      return { ...(catchingUp ? { type: 'resend' } : failure), attempt: { ...attempt, emptyId: id, catchingUp } };
    },
  });
  // Only now is it certain that no request of this call launched anything.
  const { output } = await created.catch((error: unknown) => {
    if (!(error instanceof FleetError)) throw error;
    throw endedBy(timeLimitOf(error), emptyFleetError(error.output, nothingWas('launched', repeatable)));
  });
  return output;
}
