import {
  CreateFleetCommand,
  type CreateFleetCommandInput,
  type CreateFleetCommandOutput,
  DescribeFleetsCommand,
  type EC2Client,
} from '@aws-sdk/client-ec2';
import type { Call } from '../../core/call.js';
import { create, nothingWas, type Recovery } from '../../core/create.js';
import { FleetError } from '../../core/errors.js';
import { pacerFor } from '../../core/pacer.js';
import { onlyThrottles, request } from '../../core/retry.js';
import { relay } from '../../core/text.js';
import { deriveToken, isRepeatable, tokenFor } from '../../core/token.js';
import { diagnoseProfile } from '../../iam/diagnosis.js';
import { read } from '../../rules/classify.js';
import type { Reason } from '../../rules/launch.js';
import { awsTime } from '../../sdk/client.js';
import { type Failure, noAnswer, type Outcome } from '../../sdk/outcome.js';
import { send } from '../../sdk/send.js';
import { fleetIds, neededCapacity } from './capacity.js';

type Output = CreateFleetCommandOutput;

const operation = 'CreateFleet';

/** The refusals that may pass. Where a reply mixes several, the first of these decides. */
const PASSING: Reason[] = ['profile', 'propagation', 'throttled', 'busy', 'not-found'];

export function fleetError(output: Output, summary: string): FleetError {
  const entries = new Set(
    output.Errors?.map((entry) => `\n- ${relay(`${entry.ErrorCode}: ${entry.ErrorMessage || 'no message'}`)}`),
  );
  const rest = entries.size > 10 ? '\nMore are in error.output.Errors.' : '';
  return new FleetError(summary + [...entries].slice(0, 10).join('') + rest, output, fleetIds(output));
}

/** An instant fleet reports its failures inside a 200. With no instance, that is a refusal. */
function refusalIn(output: Output, ending: string): Failure {
  const readings = (output.Errors ?? []).map((entry) => read(entry));
  const [passing] = PASSING.flatMap((reason) => readings.filter((reading) => reading.reason === reason));
  const first = output.Errors?.[passing ? readings.indexOf(passing) : 0];
  const summary = `The fleet is empty: ${relay(first?.ErrorMessage || first?.ErrorCode)} ${ending}`;
  return { reason: 'other', ...passing, type: 'refused', error: fleetError(output, summary) };
}

/** Whether a fleet is an earlier call's. This only saves time, so it needs no permission. */
async function isEarlier(call: Call, ec2: EC2Client, id: string): Promise<boolean> {
  const command = (): DescribeFleetsCommand => new DescribeFleetsCommand({ FleetIds: [id] });
  const outcome = await request(call, ec2, 'DescribeFleets', command, onlyThrottles);
  const createdAt = outcome.type === 'answered' ? outcome.output?.Fleets?.[0]?.CreateTime : undefined;
  return Number(createdAt) < awsTime(ec2) - call.elapsedMs();
}

/**
 * Sends a fleet until it has an instance, or cannot get one. EC2 may replay an empty fleet for its token, or run it
 * anew. So the next token is used only once the same FleetId has come back, which proves that this one can launch
 * nothing. Every process then goes through the same tokens, and stops at the same one.
 */
export function requestFleet(call: Call, ec2: EC2Client, input: CreateFleetCommandInput): Promise<Output> {
  const clientToken = tokenFor(operation, input.ClientToken, call.options.idempotencyKey);
  const repeatable = isRepeatable(call, input);
  let step = 0;
  let emptyId: string | undefined;
  let catchingUp = repeatable;

  const sendOnce = async (): Promise<Outcome<Output>> => {
    // A stored format: see docs/guarantees.md.
    const ClientToken = step === 0 ? clientToken : deriveToken(clientToken, 'fleet', String(step));
    const outcome = await send(call.signal, ec2, new CreateFleetCommand({ ...input, ClientToken }));
    if (outcome.type !== 'answered') return outcome;
    const { output } = outcome;
    if (fleetIds(output).length > 0) return outcome;
    if (!output.FleetId && !output.Errors?.length && output.$metadata?.httpStatusCode) return noAnswer('a fleet');
    const isEmpty = input.Type === 'instant' && neededCapacity(input) > 0;
    return isEmpty ? refusalIn(output, nothingWas('launched', repeatable)) : outcome;
  };

  const recover = async (failure: Failure): Promise<Recovery<Output>> => {
    const id = failure.error instanceof FleetError ? failure.error.output.FleetId : undefined;
    if (!id || failure.reason === 'other') return failure;
    if (id === emptyId) {
      [step, emptyId] = [step + 1, undefined];
      return { type: 'resend' };
    }
    // An earlier call has done the waiting for its empty fleets, so this one goes through them without a pause.
    catchingUp &&= emptyId === undefined && (await isEarlier(call, ec2, id));
    emptyId = id;
    return catchingUp ? { type: 'resend' } : failure;
  };

  const pacer = pacerFor(call, ec2, operation);
  const diagnosis = diagnoseProfile(call, operation, input);
  return create(call, {
    operation,
    clientToken,
    repeatable,
    diagnosis,
    send: () => pacer.run(call.signal, sendOnce),
    recover,
  });
}
