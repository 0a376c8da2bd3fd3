import { lookAlike, type Rule } from '../rule.js';

export const EVENTBRIDGE: Rule[] = [
  // Miserlou/Zappa#381
  lookAlike(/^Validation/, /cannot be assumed by principal/i),
];
