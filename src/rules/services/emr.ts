import { lookAlike, type Rule } from '../rule.js';

export const EMR: Rule[] = [
  // The tests of go-to-k/cdkd
  lookAlike(/^Validation/, /Invalid Instance ?Profile|Failed to authorize instance profile/i),
];
