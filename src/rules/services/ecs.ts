import { lookAlike, type Rule } from '../rule.js';

export const ECS: Rule[] = [
  // hashicorp/terraform-provider-aws#15452, umotif-public/terraform-aws-ecs-fargate#43
  lookAlike(
    /^(InvalidParameter|Client)/,
    /unable to assume|role being passed has the proper permissions|Caught ServiceAccessDeniedException/i,
  ),
  lookAlike(/^InvalidParameter/, /does not have an associated load balancer/i),
];
