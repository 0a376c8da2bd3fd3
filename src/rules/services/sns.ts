import { lookAlike, type Rule } from '../rule.js';

export const SNS: Rule[] = [
  // go-to-k/cdkd#839
  lookAlike(/^InvalidParameter/, /PrincipalNotFound|is not a valid role to allow SNS/i),
];
