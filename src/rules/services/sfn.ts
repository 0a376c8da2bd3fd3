import { lookAlike, type Rule } from '../rule.js';

export const SFN: Rule[] = [
  // A denial of the caller has this code too, and starts with "User:". go-to-k/cdkd#950
  lookAlike(
    /^AccessDenied/,
    /^(?!User:).*authorized to (assume the provided role|access the Log Destination|create managed-rule)/i,
  ),
];
