import { lookAlike, type Rule } from '../rule.js';

export const ECR: Rule[] = [
  // hashicorp/terraform-provider-aws#39064
  lookAlike(/^InvalidParameter/, /Principal not found/i),
];
