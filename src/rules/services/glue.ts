import { lookAlike, type Rule } from '../rule.js';

export const GLUE: Rule[] = [
  // hashicorp/terraform-provider-aws#30371
  lookAlike(/^InvalidInput/, /unable to assume|should be given assume role permissions|verify role's TrustPolicy/i),
];
