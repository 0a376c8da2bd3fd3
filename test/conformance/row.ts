import { type Account, outcomeOf } from './account.js';

export interface Row {
  claim: string;
  /** It gives what it saw. A thrown error counts as its code. */
  run(aws: Account): Promise<unknown>;
  expected: string;
  source: string;
  /** What moto 5.1.22 gives in its place. There moto is wrong and the simulator right, by the row's source. */
  motoWronglyGives?: string;
}

export const iamApi = (action: string) => `https://docs.aws.amazon.com/IAM/latest/APIReference/API_${action}.html`;
export const ec2Api = (action: string) => `https://docs.aws.amazon.com/AWSEC2/latest/APIReference/API_${action}.html`;
export const groupApi = (action: string) =>
  `https://docs.aws.amazon.com/autoscaling/ec2/APIReference/API_${action}.html`;

/** For refusals whose code no source gives. A denial is no such refusal. */
export const refused = async (call: Promise<unknown>) =>
  (await outcomeOf(call)).replace(/^(Invalid|Validation).*/, 'refused');
