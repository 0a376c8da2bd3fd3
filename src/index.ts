export { createAutoScalingGroup, waitForGroupCapacity } from './auto-scaling/index.js';
export { type Classification, classifyError } from './rules/classify.js';
export {
  DeadlineError,
  FleetError,
  GroupCapacityError,
  type InputIssue,
  InstanceProfileError,
  InstanceStateError,
  InvalidInputError,
  isSettleError,
  OutcomeUnknownError,
  SettleError,
  TaggingError,
} from './core/errors.js';
export type { SettleEvent } from './core/events.js';
export type { SettleOptions } from './core/options.js';
export {
  checkInstance,
  createFleet,
  createLaunchTemplate,
  type Difference,
  findInstances,
  type InstanceCheck,
  type PendingTags,
  resumeTagging,
  runInstances,
  type Unverified,
  waitForInstances,
} from './ec2/index.js';
export { waitForInstanceProfile } from './iam/wait-for-profile.js';
export { getSettlePlugin, type SettlePlugin, type SettlePluginOptions, type SettleRule } from './plugin/index.js';
