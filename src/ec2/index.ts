export { type Classification, classifyError } from '../rules/classify.js';
export {
  DeadlineError,
  FleetError,
  InstanceStateError,
  TaggingError,
  type InputIssue,
  InstanceProfileError,
  InvalidInputError,
  isSettleError,
  OutcomeUnknownError,
  SettleError,
} from '../core/errors.js';
export type { SettleEvent } from '../core/events.js';
export type { SettleOptions } from '../core/options.js';
export type { PendingTags } from '../core/pending.js';
export { waitForInstanceProfile } from '../iam/wait-for-profile.js';
export { checkInstance } from './check-instance.js';
export type { Difference, InstanceCheck, Unverified } from './check/compare.js';
export { createFleet } from './create-fleet.js';
export { createLaunchTemplate } from './create-launch-template.js';
export { findInstances } from './find-instances.js';
export { runInstances } from './run-instances.js';
export { resumeTagging } from './resume-tagging.js';
export { waitForInstances } from './wait-for-instances.js';
