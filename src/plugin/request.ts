// What the plugin's entries share about one request on its way through the stack.
import { type Block, currentBlock } from '../core/block.js';
import type { Call } from '../core/call.js';
import type { Identity } from '../core/create.js';
import type { Failure } from '../sdk/outcome.js';
import type { Args, Result, Wire } from '../sdk/wire.js';
import { now } from '../util/clock.js';
import { latestSerial } from './memory.js';

export interface RequestState {
  startedAt: number;
  /** The serial number of the last write before it started. */
  startedAfter: number;
  /** The block that it started in. */
  block: Block | null;
  /** The latest attempt's failure, so that its error is classified once. There is none while an attempt is in flight. */
  failure?: Failure | undefined;
  /** How many of the SDK's own attempts AWS refused, if we saw them. */
  refused?: number | undefined;
  /** Set during a wait. Says whether a failure is our loop's to judge, and not the SDK's. */
  isOurs?: ((failure: Failure) => boolean) | undefined;
  /** The caller has its answer, so the SDK must not try again. */
  hasEnded?: boolean;
  /** A wait that must run further out in the stack, and what it gave. */
  resume?: (() => Promise<Result>) | undefined;
  result?: Result;
  /** For a call around a launch. */
  launch?: LaunchCall;
}

export interface LaunchCall {
  call: Call;
  repeatable: boolean;
  /** Our own loop of attempts. A retry strategy of the user's may repeat any error, and then gets the same result. */
  loop?: { identity: Identity; result: Promise<Result> } | undefined;
  /** The requests that the loop has sent. */
  requests: number;
  /** The attempt under way. */
  wire?: Wire;
}

/** It travels in the arguments, since `cacheMiddleware` shares the context. */
const STATE = Symbol('aws-settle');
type Carrier = { [STATE]?: RequestState };

export const newState = (): RequestState => ({ startedAt: now(), startedAfter: latestSerial(), block: currentBlock() });
export const carrying = <T extends object>(carrier: T, state: RequestState): T => ({ ...carrier, [STATE]: state });

/** A middleware in between may rebuild the arguments, so a launch also carries its state in its copy of the input. */
export const stateIn = (args: Args): RequestState | undefined =>
  (args as Carrier)[STATE] ?? (args.input as Carrier)[STATE];
