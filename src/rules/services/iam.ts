import type { Rule } from '../rule.js';

export const IAM: Rule[] = [
  // A mistyped service, or a statement with no principal, gets the same opening words: opstrace/opstrace#88
  {
    reason: 'look-alike',
    code: /^MalformedPolicyDocument/,
    message: /Invalid principal in policy(\.?$|.{0,1000}\barn:)/i,
  },
  // Here "not found" means that the policy is not attached.
  { reason: 'other', code: /^NoSuchEntity/, message: /^Policy /, operation: /^Detach/ },
  { reason: 'not-found', code: /^NoSuchEntity/ },
  // The SDK names IAM's quota error like a throttle, LimitExceededException.
  { reason: 'quota', code: /^LimitExceeded/, message: /quota/i },
];
