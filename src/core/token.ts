import { createHash, randomUUID } from 'node:crypto';
import type { Call } from './call.js';

/** A stored format: any change here would make a repeated call launch twice. See docs/formats.md. */
export const deriveToken = (...parts: string[]): string =>
  createHash('sha256')
    .update(JSON.stringify(['aws-settle', 1, ...parts]))
    .digest('hex');

/** The token that every request of a call goes under, or derives its own from. */
export function tokenFor(operation: string, given: string | undefined, key?: string): string {
  return given || (key === undefined ? randomUUID() : deriveToken(operation, key));
}

/** Whether an earlier call may have gone under the same token. */
export const isRepeatable = (call: Call, { ClientToken }: { ClientToken?: string | undefined }): boolean =>
  Boolean(ClientToken || call.options.idempotencyKey);
