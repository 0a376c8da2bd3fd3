import type { CreateFleetCommandOutput } from '@aws-sdk/client-ec2';
import { SettleError } from '../../core/errors.js';
import { capped, relay } from '../../util/text.js';
import { fleetIds } from './capacity.js';

/** An instant fleet is empty, is short of its capacity, or may be short and could not be counted. */
export class FleetError extends SettleError {
  override readonly name = 'FleetError';
  readonly created: 'no' | 'yes';

  /** @hidden */
  constructor(
    message: string,
    /** AWS's response, with its `Errors`. */
    readonly output: CreateFleetCommandOutput,
    readonly instanceIds: string[],
    cause?: unknown,
  ) {
    super(message, cause);
    this.created = instanceIds.length > 0 ? 'yes' : 'no';
  }
}

export function fleetError(output: CreateFleetCommandOutput, summary: string, cause?: unknown): FleetError {
  const entries = new Set(
    output.Errors?.map((entry) => `\n- ${relay(`${entry.ErrorCode}: ${entry.ErrorMessage || 'no message'}`)}`),
  );
  const rest = entries.size > 10 ? '\nMore are in error.output.Errors.' : '';
  return new FleetError(summary + [...entries].slice(0, 10).join('') + rest, output, fleetIds(output), cause);
}

/** Its first line, which other messages relay, has each reason. `ending` says what the whole call launched. */
export function emptyFleetError(output: CreateFleetCommandOutput, ending = ''): FleetError {
  const byCode = new Map(
    output.Errors?.map(({ ErrorCode, ErrorMessage }) => [ErrorCode, capped(relay(ErrorMessage || ErrorCode), 220)]),
  );
  const reasons = [...byCode.values()].join(' ') || 'No reason was given.';
  return fleetError(output, `EC2 answered with an empty fleet: ${reasons} ${ending}`.trim());
}
