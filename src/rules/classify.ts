import { INFORMING_RULES, LAUNCH_RULES, type Reason, RELAYED, type Rule } from './launch.js';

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
  /** For some errors of kind `other`. Only after `capacity` is another zone or instance type worth a try. */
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

/** The fields that an error may have, whether it is the SDK's, Node's or an entry in a fleet's `Errors`. */
export interface Thrown {
  name?: unknown;
  Code?: unknown;
  code?: unknown;
  ErrorCode?: unknown;
  syscall?: unknown;
  message?: unknown;
  ErrorMessage?: unknown;
  cause?: Thrown;
  $retryable?: { throttling?: boolean };
  $metadata?: {
    httpStatusCode?: number;
    attempts?: number;
    clockSkewCorrected?: boolean;
    credentialsInvalidated?: boolean;
  };
  $response?: { headers?: Record<string, string | undefined> };
}

const text = (value: unknown): string => (typeof value === 'string' ? value : '');
export const fieldsOf = (error: unknown): Thrown => (typeof error === 'string' ? { message: error } : (error ?? {}));

export const messageOf = (error: unknown): string => text(fieldsOf(error).message ?? fieldsOf(error).ErrorMessage);

/** AWS's code. The error's name may differ from it, but older SDKs and stubs give only that. */
export function codeOf(error: unknown): string {
  const { Code, code, ErrorCode, name } = fieldsOf(error);
  return text(Code) || text(code) || text(ErrorCode) || text(name);
}

/** The message as rules read it. The cap is far above any real text, and bounds the time that a pattern can take. */
export const wordingOf = (error: unknown): string =>
  messageOf(error)
    .replace(/\s\s+|[^\S ]/g, ' ')
    .trim()
    .slice(0, 4000);

export const isAboutTags = (reason: Reason): boolean => reason === 'tags-refused' || reason === 'nothing-to-tag';

function match(rules: Rule[], error: unknown): Reading | undefined {
  const { $metadata, $retryable, syscall, cause } = fieldsOf(error);
  const trait = $retryable && ($retryable.throttling ? 'retryable-throttle' : 'retryable');
  const others = [$metadata?.httpStatusCode?.toString(), syscall, cause?.code, trait].map(text).filter(Boolean);
  const codes = [codeOf(error), ...others];
  const whole = wordingOf(error);
  const message = whole.replace(RELAYED, '');
  for (const [reason, code, words = /^/] of rules) {
    const found = codes.some((one) => code.test(one)) && words.exec(message);
    if (!found) continue;
    // Relayed, the refused tags are a template's, and nothing can move those.
    if (isAboutTags(reason) && message !== whole) return { reason: 'other' };
    const { profile, type } = found.groups ?? {};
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
  const own = match(LAUNCH_RULES, error);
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

/**
 * Says how aws-settle treats an error. It is pure, and takes any thrown value, an entry of a fleet's `Errors`, or a
 * scaling activity's message.
 */
export function classifyError(error: unknown): Classification {
  const reading = read(error);
  const { reason, ...details } = (reading.reason === 'other' && match(INFORMING_RULES, error)) || reading;
  const isPublic = reason === 'capacity' || reason === 'quota' || reason === 'denied';
  return { kind: KINDS[reason] ?? 'other', ...(isPublic && { reason }), ...details };
}
