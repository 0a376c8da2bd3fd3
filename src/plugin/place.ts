// Whether a name in one request means the thing that another request wrote.
import type { Place } from '../sdk/stack.js';
import { type Kind, wordsOf } from './names.js';

export const isGlobal = ({ service }: Place): boolean => /^(IAM|S3|Route53|CloudFront|Organizations)$/.test(service);

/** Where an account is not known, only the same credentials show that it is the same. */
export const isSameAccount = (a: Place, b: Place): boolean =>
  a.account && b.account ? a.account === b.account : a.accessKeyId === b.accessKeyId;

export const isSameRegion = (written: Place, asking: Place): boolean =>
  isGlobal(written) || written.region === asking.region;

export interface Arn {
  service: string;
  region: string;
  account: string;
  /** Empty where the ARN has only a name, as a bucket's has. */
  kind: Kind;
  /** The plain names that it may stand for. */
  names: string[];
}

export function readArn(arn: string): Arn {
  const [, , service = '', region = '', account = '', ...rest] = arn.replace(/:(\$LATEST|\*)$/, '').split(':');
  const resource = rest.join(':');
  const [type = '', ...parts] = resource.split(/[:/]/);
  if (parts.length === 0) return { service, region, account, kind: [], names: [resource] };
  if (type === 'assumed-role') return { service, region, account, kind: ['role'], names: parts.slice(0, 1) };
  // An IAM name follows a path. Other names may hold slashes themselves, as an alias's or a log group's does.
  const names = service === 'iam' ? parts.slice(-1) : [resource, resource.slice(type.length + 1)];
  return { service, region, account, kind: wordsOf(type), names };
}
