export { type SettleBlockOptions, withSettleOptions } from '../core/block.js';
export { DeadlineError, type InputIssue, InvalidInputError, OutcomeUnknownError, SettleError } from '../core/errors.js';
export type { SettleEvent } from '../core/events.js';
export { InstanceProfileError } from '../iam/error.js';
export { isSettleError } from '../is-settle-error.js';
export { type Classification, classifyError } from '../rules/classify.js';
export { getSettlePlugin, type SettlePlugin } from './plugin.js';
export type { SettlePluginOptions } from './settings.js';
export type { SettleRule } from './user-rules.js';
