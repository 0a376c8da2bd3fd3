export { withSettleOptions } from '../core/block.js';
export { type InputIssue, InvalidInputError, SettleError } from '../core/errors.js';
export type { SettleEvent } from '../core/events.js';
export { timeLimitOf } from '../core/limit.js';
export type { SettleBlockOptions, SettleOptions } from '../core/options.js';
export { isSettleError } from '../is-settle-error.js';
export { WaitError } from './error.js';
export { waitFor } from './wait-for.js';
export { waitUntil } from './wait-until.js';
