import { lookAlike, type Rule } from '../rule.js';

export const SQS: Rule[] = [
  // hashicorp/terraform-provider-aws#3113, go-to-k/cdkd#839
  { reason: 'propagation', code: /QueueDeletedRecently$/ },
  lookAlike(/^InvalidAttributeValue$/, /Invalid value for the parameter Policy\b/i),
];
