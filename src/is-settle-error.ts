import type { GroupCapacityError } from './auto-scaling/error.js';
import { BRAND, type DeadlineError, type InvalidInputError, type OutcomeUnknownError } from './core/errors.js';
import type { NoCapacityError } from './ec2/candidates/error.js';
import type { FleetError } from './ec2/fleet/error.js';
import type { InstanceStateError } from './ec2/instances/error.js';
import type { TaggingError } from './ec2/tagging/error.js';
import type { InstanceProfileError } from './iam/error.js';
import type { WaitError } from './wait/error.js';

/** Like `instanceof SettleError`, but also true for the errors of another installed copy. Narrow further by `name`. */
export function isSettleError(
  error: unknown,
): error is
  | InvalidInputError
  | InstanceProfileError
  | DeadlineError
  | OutcomeUnknownError
  | TaggingError
  | GroupCapacityError
  | InstanceStateError
  | FleetError
  | NoCapacityError
  | WaitError {
  return typeof error === 'object' && error !== null && BRAND in error;
}
