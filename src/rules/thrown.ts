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
  $fault?: unknown;
  $retryable?: { throttling?: boolean };
  $metadata?: {
    httpStatusCode?: number;
    attempts?: number;
    clockSkewCorrected?: boolean;
    credentialsInvalidated?: boolean;
  };
  $response?: { headers?: Record<string, string | undefined> };
}

export const asText = (value: unknown): string => (typeof value === 'string' ? value : '');
export const fieldsOf = (error: unknown): Thrown => (typeof error === 'string' ? { message: error } : (error ?? {}));

export const messageOf = (error: unknown): string => asText(fieldsOf(error).message ?? fieldsOf(error).ErrorMessage);

/** AWS's code. The error's name may differ from it, but older SDKs and stubs give only that. */
export function codeOf(error: unknown): string {
  const { Code, code, ErrorCode, name } = fieldsOf(error);
  return asText(Code) || asText(code) || asText(ErrorCode) || asText(name);
}

/** The forms of a message that quotes a request's secrets. See quoted.ts. */
const forms = new WeakMap<object, { shown: string; wording: string }>();

export function readAs(error: unknown, form: { shown: string; wording: string }): void {
  if (typeof error === 'object' && error) forms.set(error, form);
}

/** The message as we may show it. */
export const shownOf = (error: unknown): string => forms.get(error as object)?.shown ?? messageOf(error);

/** The message without the data that it quotes. */
export const unquoted = (error: unknown): string => forms.get(error as object)?.wording ?? messageOf(error);

/** The message as rules read it. The cap is far above any real text, and bounds the time that a pattern can take. */
export const wordingOf = (error: unknown): string =>
  unquoted(error)
    .replace(/\s\s+|[^\S ]/g, ' ')
    .trim()
    .slice(0, 4000);

/** A copy of an error, for another call. Each call marks the error that it throws, so no two may share one. */
export function copyOfError(error: unknown): unknown {
  if (typeof error !== 'object' || error === null) return error;
  const copy = Object.setPrototypeOf(new Error(), Object.getPrototypeOf(error) as object | null) as Error;
  // V8's getter of `stack` works only on its own error.
  Object.defineProperties(copy, Object.getOwnPropertyDescriptors(error)).stack = (error as Error).stack;
  const form = forms.get(error);
  if (form) forms.set(copy, form);
  return copy;
}
