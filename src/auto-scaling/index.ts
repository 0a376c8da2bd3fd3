export { type Classification, classifyError } from '../rules/classify.js';
export {
  DeadlineError,
  GroupCapacityError,
  type InputIssue,
  InstanceProfileError,
  InvalidInputError,
  isSettleError,
  OutcomeUnknownError,
  SettleError,
} from '../core/errors.js';
export type { SettleEvent } from '../core/events.js';
export type { SettleOptions } from '../core/options.js';
export { waitForInstanceProfile } from '../iam/wait-for-profile.js';
export { waitForGroupCapacity } from './wait-for-capacity.js';
export { createAutoScalingGroup } from './create-group.js';
