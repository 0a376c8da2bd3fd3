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

/** The message as rules read it. The cap is far above any real text, and bounds the time that a pattern can take. */
export const wordingOf = (error: unknown): string =>
  messageOf(error)
    .replace(/\s\s+|[^\S ]/g, ' ')
    .trim()
    .slice(0, 4000);
