import type { Activity, AutoScalingGroup } from '@aws-sdk/client-auto-scaling';
import type { CreateFleetCommandOutput, Instance, RunInstancesCommandOutput } from '@aws-sdk/client-ec2';
import type { PendingTags } from './pending.js';
import { capped } from './text.js';

const BRAND = Symbol.for('aws-settle.error');

/** The base of every error that aws-settle makes. AWS's own errors pass through as they are. */
export abstract class SettleError extends Error {
  /** Whether the call left anything behind. */
  abstract readonly created: 'no' | 'yes' | 'unknown';

  /** @hidden */
  constructor(message: string, cause?: unknown) {
    super(message, cause === undefined ? undefined : { cause });
    Object.defineProperty(this, BRAND, { value: true });
  }
}

/** One thing wrong with an input or an option. */
export interface InputIssue {
  /** Where it is, such as `BlockDeviceMappings[0].Ebs.volumeSize`. */
  path: string;
  problem: string;
  fix: string;
}

/** A list of one issue, which is what checks return. */
export const issue = (path: string, problem: string, fix: string): InputIssue[] => [{ path, problem, fix }];

/** The input cannot give what it asks for. */
export class InvalidInputError extends SettleError {
  override readonly name = 'InvalidInputError';
  readonly created = 'no';

  /** @hidden */
  constructor(
    /** Every problem. The message lists the first 20. */
    readonly issues: InputIssue[],
    cause?: unknown,
    creates = true,
  ) {
    const lines = issues.slice(0, 20).map(({ path, problem, fix }) => capped(`\n- ${path}: ${problem} ${fix}`, 1000));
    const rest = issues.length > 20 ? `\n${issues.length - 20} more are in error.issues.` : '';
    super(`Invalid input${creates ? '; nothing was created' : ''}.${lines.join('')}${rest}`, cause);
  }
}

/** The instance profile is missing, has no role, or never reached the service. */
export class InstanceProfileError extends SettleError {
  override readonly name = 'InstanceProfileError';
  readonly created = 'no';

  /** @hidden */
  constructor(
    message: string,
    readonly reason: 'not-found' | 'no-role' | 'not-propagated',
    /** The name or ARN, as it was given. */
    readonly profile: string,
    readonly waitedMs: number,
    cause?: unknown,
  ) {
    super(message, cause);
  }
}

/** Time ran out, and this call has created nothing. */
export class DeadlineError extends SettleError {
  override readonly name = 'DeadlineError';
  readonly created = 'no';

  /** @hidden */
  constructor(
    message: string,
    readonly waitingFor: string,
    cause?: unknown,
  ) {
    super(message, cause);
  }
}

/** A request may have been carried out, and no answer settled it. The message says how to repeat the call safely. */
export class OutcomeUnknownError extends SettleError {
  override readonly name = 'OutcomeUnknownError';
  readonly created = 'unknown';

  /** @hidden */
  constructor(
    message: string,
    /** For a call that takes a token: repeat it with this as `ClientToken`. */
    readonly clientToken: string | undefined,
    /** For a group: repeat the call with `ifExists: 'adopt'`. */
    readonly groupName: string | undefined,
    cause: unknown,
  ) {
    super(message, cause);
  }
}

/** The instances exist, and some of their tags do not. */
export class TaggingError extends SettleError {
  override readonly name = 'TaggingError';
  readonly created = 'yes';
  readonly instanceIds: string[];

  /** @hidden */
  constructor(
    message: string,
    /** The launch's response. From `resumeTagging`, it holds only the instance ids. */
    readonly output: RunInstancesCommandOutput,
    /** What is left to do. Store it as JSON and give it to `resumeTagging`. */
    readonly pending: PendingTags,
    cause: unknown,
  ) {
    super(message, cause);
    this.instanceIds = (output.Instances ?? []).flatMap(({ InstanceId }) => InstanceId ?? []);
  }
}

/** The group exists, and has not reached its desired capacity. */
export class GroupCapacityError extends SettleError {
  override readonly name = 'GroupCapacityError';
  readonly created = 'yes';

  /** @hidden */
  constructor(
    message: string,
    /** The group, as last described. */
    readonly group: AutoScalingGroup,
    /** The failed scaling activities that nothing has superseded, newest first. */
    readonly activities: Activity[],
    readonly reason: 'cannot-launch' | 'being-deleted' | 'timeout',
    cause?: unknown,
  ) {
    super(message, cause);
  }
}

/** The instances were launched, and have not reached the state that was waited for. */
export class InstanceStateError extends SettleError {
  override readonly name = 'InstanceStateError';
  readonly created = 'yes';

  /** @hidden */
  constructor(
    message: string,
    /** `'timeout'` is any wait that ended early. Where an abort or a denial ended it, that is the `cause`. */
    readonly reason: 'died' | 'timeout' | 'no-profile',
    /** All the instances of the call, the healthy ones too. */
    readonly instanceIds: string[],
    /** Those that have shown, as last described. */
    readonly instances: Instance[],
    cause?: unknown,
  ) {
    super(message, cause);
  }
}

/** An instant fleet is empty, or short of its capacity. */
export class FleetError extends SettleError {
  override readonly name = 'FleetError';
  readonly created: 'no' | 'yes';

  /** @hidden */
  constructor(
    message: string,
    /** AWS's response, with its `Errors`. */
    readonly output: CreateFleetCommandOutput,
    readonly instanceIds: string[],
  ) {
    super(message);
    this.created = instanceIds.length > 0 ? 'yes' : 'no';
  }
}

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
  | FleetError {
  return typeof error === 'object' && error !== null && BRAND in error;
}
