import { lookAlike, type Rule } from '../rule.js';

export const KMS: Rule[] = [
  // awslabs/minimum-viable-dataspace-on-aws#5
  lookAlike(/^(MalformedPolicyDocument|InvalidArn)/, /invalid principals?|does not refer to a valid principal/i),
];
