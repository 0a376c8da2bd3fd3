import { lookAlike, type Rule } from '../rule.js';

export const CLOUDWATCH_LOGS: Rule[] = [
  // ClaudioWaldvogel/cloudwatch-loki-shipper#6
  lookAlike(/^InvalidParameter/, /Could not deliver test message|Could not execute the lambda function/i),
];
