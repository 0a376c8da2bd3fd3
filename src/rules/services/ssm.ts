import { lookAlike, type Rule } from '../rule.js';

export const SSM: Rule[] = [
  // hashicorp/terraform-provider-aws#27952, boto/boto3#2701
  lookAlike(/^Validation/, /Nonexistent role|Not existing role|missing ssm service principal/i),
  { reason: 'propagation', code: /^InvocationDoesNotExist$/, after: /^SendCommand / },
];
