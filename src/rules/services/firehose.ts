import { lookAlike, type Rule } from '../rule.js';

export const FIREHOSE: Rule[] = [
  // The tests of go-to-k/cdkd
  lookAlike(/^InvalidArgument/, /unable to assume|role\b.{0,200} is not authorized to/i),
];
