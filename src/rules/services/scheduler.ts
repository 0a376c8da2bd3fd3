import { lookAlike, type Rule } from '../rule.js';

export const SCHEDULER: Rule[] = [
  // aws/aws-sdk-js-v3#6494
  lookAlike(/^Validation/, /must allow .{0,40} to assume the role/i),
];
