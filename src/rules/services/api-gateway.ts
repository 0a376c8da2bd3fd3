import { lookAlike, type Rule } from '../rule.js';

export const API_GATEWAY: Rule[] = [
  // tmobile/jazz-installer#597
  lookAlike(
    /^BadRequest/,
    /role ARN does not have required permissions|could not successfully write to CloudWatch Logs/i,
  ),
];
