import { lookAlike, type Rule } from '../rule.js';

export const CODEBUILD: Rule[] = [
  // The user guide's troubleshooting page, and amazon-archives/deploy-manage-microservices-on-ecs-and-fargate#2
  lookAlike(/^InvalidInput/, /^(CodeBuild is )?not authorized to perform/i),
  { reason: 'other', code: /^InvalidInput/, message: /^Invalid service role\.?$/i },
];
