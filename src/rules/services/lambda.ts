import { lookAlike, type Rule } from '../rule.js';

const CANNOT_ASSUME = /cannot be assumed by Lambda/i;

export const LAMBDA: Rule[] = [
  // These name no role, and another process may have made it. LinusU/scandium#31, hashicorp/terraform#10577
  lookAlike(
    /^InvalidParameterValue/,
    new RegExp(
      `${CANNOT_ASSUME.source}|role\\b.{0,40} does not have permissions?|ensure the role can perform|does not refer to a valid principal|provided principal was invalid`,
      'i',
    ),
  ),
  lookAlike(/^(AccessDenied|InvalidParameterValue)/, /make sure your function execution role ha(ve|s) permission/i),
  // On Invoke: blinkist/terraform-aws-airship-ecs-service#60
  {
    reason: 'propagation',
    code: /^AccessDenied/,
    message: CANNOT_ASSUME,
    after: /^CreateFunction |^UpdateFunctionConfiguration .*\bRole\b/,
  },
  // In a VPC this can take longer than an inferred wait. The code is also "already exists". claudiajs/claudia#226
  {
    reason: 'propagation',
    code: /^ResourceConflict/,
    message: /\bin progress\b|concurrent (update|request|operation)|state: '?(Pending|Creating)/i,
  },
  // The tests of go-to-k/cdkd
  { reason: 'propagation', code: /^ResourceInUse/, message: /event source mapping because it is in use/i },
];
