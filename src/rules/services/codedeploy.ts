import { lookAlike, type Rule } from '../rule.js';

export const CODEDEPLOY: Rule[] = [
  // aws/aws-sdk-ruby#772
  lookAlike(/^InvalidRole/, /\bassume (the )?role/i),
];
