import { lookAlike, type Rule } from '../rule.js';

export const EKS: Rule[] = [
  // aws/aws-k8s-tester#232, eksctl-io/eksctl#3290
  lookAlike(
    /^InvalidParameter/,
    /could not be assumed|invalid principal|role\b.{0,200} does not exist|Misconfigured PodExecutionRole/i,
  ),
  { reason: 'other', code: /^InvalidParameter/, message: /^Following required service principals/i },
];
