import { lookAlike, type Rule } from '../rule.js';

export const CLOUDFORMATION: Rule[] = [
  // awslabs/aws-sam-codepipeline-cd#22
  lookAlike(/^ValidationError$/, /is invalid or cannot be assumed/i),
];
