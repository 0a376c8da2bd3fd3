/** Why a request failed, as finely as the workflows need to know. */
export type Reason =
  | 'profile'
  | 'propagation'
  /** A new role or policy and a wrong one get this same text. */
  | 'look-alike'
  | 'not-found'
  | 'throttled'
  | 'contention'
  | 'tags-refused'
  | 'nothing-to-tag'
  | 'group-exists'
  | 'image-unavailable'
  | 'has-profile'
  | 'not-running'
  | 'capacity'
  /** This zone lacks the instance type, or this subnet has no free address. */
  | 'not-here'
  | 'spot-price'
  | 'quota'
  | 'denied'
  | 'no-answer'
  | 'not-delivered'
  | 'stale-signature'
  /** In a rule: a mistake that reads like a race, so nothing is inferred from it. */
  | 'other';

/** One of AWS's texts, and what it means. Its source is a comment, since bundles carry the rules. */
export interface Rule {
  reason: Reason;
  code: RegExp;
  message?: RegExp;
  /** Only where the same text means something else in another operation. */
  operation?: RegExp;
  /** Only after this write to a thing that the request names. It matches the operation, followed by its input's fields. */
  after?: RegExp;
}

/** Codes that say nothing by themselves. A scaling activity has no code at all. */
export const VAGUE = /^(InvalidParameter\w*|InvalidQueryParameter|ValidationError|InvalidFleetConfig\w*|Error|)$/;

export const lookAlike = (code: RegExp, message: RegExp): Rule => ({ reason: 'look-alike', code, message });
