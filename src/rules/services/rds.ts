import { lookAlike, type Rule } from '../rule.js';

export const RDS: Rule[] = [
  // claranet/terraform-aws-aurora#23
  lookAlike(
    /^InvalidParameter(Value|Combination)/,
    /IAM role ARN value is invalid or does not include the required permissions/i,
  ),
];
