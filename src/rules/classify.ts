import { INFORMING, type Reason, RELAYED, type Rule, RULES } from './launch.js';
import { asText, codeOf, fieldsOf, wordingOf } from './thrown.js';

/** What an error means for a retry. */
export interface Classification {
  /**
   * - `propagation`: something new has not reached the service yet; retried for `propagationTimeoutMs`.
   * - `not-found`: a delay or a mistake; retried for `notFoundGraceMs`.
   * - `tags-unsupported`: the launch would pass without some of its tags.
   * - `throttled`: too many requests.
   * - `other`: everything else, every denial included.
   */
  kind: 'propagation' | 'not-found' | 'tags-unsupported' | 'throttled' | 'other';
  /** For some errors of kind `other`. After `capacity`, another region, zone, subnet or instance type is worth a try. */
  reason?: 'capacity' | 'quota' | 'denied';
  /** The name or ARN of the refused instance profile, where the message gives it. */
  profile?: string;
  /** The resource type whose tags were refused. Absent when all tags were. */
  resourceType?: string;
}

/** What the rules make of an error. */
export interface Reading extends Pick<Classification, 'profile' | 'resourceType'> {
  reason: Reason;
}

export const isAboutTags = (reason: Reason): boolean => reason === 'tags-refused' || reason === 'nothing-to-tag';

function match(rules: Rule[], error: unknown): Reading | undefined {
  const { $metadata, $retryable, syscall, cause } = fieldsOf(error);
  const trait = $retryable && ($retryable.throttling ? 'retryable-throttle' : 'retryable');
  const others = [$metadata?.httpStatusCode?.toString(), syscall, cause?.code, trait].map(asText).filter(Boolean);
  const codes = [codeOf(error), ...others];
  const whole = wordingOf(error);
  const message = whole.replace(RELAYED, '');
  for (const { reason, code, message: words = /^/ } of rules) {
    const found = codes.some((one) => code.test(one)) && words.exec(message);
    if (!found) continue;
    // Relayed, the refused tags are a template's, and nothing can move those.
    if (isAboutTags(reason) && message !== whole) return { reason: 'other' };
    const { alone, profile = alone, type } = found.groups ?? {};
    const resourceType = type
      ?.toLowerCase()
      .replaceAll(' ', '-')
      .replace(/^spot.*/, 'spot-instances-request');
    return { reason, ...(profile && { profile }), ...(resourceType && { resourceType }) };
  }
  return undefined;
}

export const isNetwork = (reason: Reason): boolean => reason === 'no-answer' || reason === 'not-delivered';

/** Like the SDK, it looks for a network failure up to ten causes down. */
export function read(error: unknown, depth = 0): Reading {
  const { cause } = fieldsOf(error);
  const own = match(RULES, error);
  if (own) return own;
  const { reason } = cause && depth <= 10 ? read(cause, depth + 1) : { reason: 'other' as const };
  return { reason: isNetwork(reason) ? reason : 'other' };
}

const KINDS: Partial<Record<Reason, Classification['kind']>> = {
  profile: 'propagation',
  propagation: 'propagation',
  'not-found': 'not-found',
  throttled: 'throttled',
  'tags-refused': 'tags-unsupported',
  'nothing-to-tag': 'tags-unsupported',
};

const PUBLIC_REASONS: Partial<Record<Reason, Classification['reason']>> = {
  capacity: 'capacity',
  'not-here': 'capacity',
  quota: 'quota',
  denied: 'denied',
};

/**
 * Says how aws-settle treats an error. It is pure, and takes any thrown value, an entry of a fleet's `Errors`, or a
 * scaling activity's message.
 */
export function classifyError(error: unknown): Classification {
  const reading = read(error);
  const { reason, ...details } = (reading.reason === 'other' && match(INFORMING, error)) || reading;
  const given = PUBLIC_REASONS[reason];
  return { kind: KINDS[reason] ?? 'other', ...(given && { reason: given }), ...details };
}
