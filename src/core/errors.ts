import { capped } from '../util/text.js';

export const BRAND = Symbol.for('aws-settle.error');

/** The base of every error that aws-settle makes. AWS's own errors pass through as they are. */
export abstract class SettleError extends Error {
  /** Whether the call left anything behind. */
  abstract readonly created: 'no' | 'yes' | 'unknown';
  /** From `launchFirstAvailable`: the index of the candidate that the error is about, if it is about one. */
  declare readonly candidate?: number;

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

/** For an argument that must be a string that is not empty. */
export const textIssues = (value: unknown, path: string, noun: string, fix: string): InputIssue[] =>
  typeof value === 'string' && value !== '' ? [] : issue(path, `It is not ${noun}.`, fix);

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
    /** The group that the call may have created, or started a refresh of. */
    readonly groupName: string | undefined,
    cause: unknown,
  ) {
    super(message, cause);
  }
}
