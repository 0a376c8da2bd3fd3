// The tokens of a launch are a stored format: any change here would make a repeated call launch twice.
import { randomUUID } from 'node:crypto';
import { deriveToken } from '../../core/token.js';
import { MOVABLE } from '../tagging/plan.js';

/** A refused request can bind its token too, so a request with fewer tags needs its own. */
export const tokenWithout = (token: string, types: string[]): string => deriveToken(token, ...types);

/** Every type that RunInstances takes tags for, sorted. */
const TAGGABLE = [
  'elastic-gpu',
  'elastic-inference-accelerator',
  'instance',
  'network-interface',
  'spot-instances-request',
  'volume',
];

/** Every token that a launch which began with this one can have ended under. */
export function possibleTokens(token: string): string[] {
  const subsets = TAGGABLE.reduce<string[][]>((all, type) => [...all, ...all.map((types) => [...types, type])], [[]]);
  return subsets.map((types) => (types.length > 0 ? tokenWithout(token, types) : token));
}

/**
 * A random token for a launch that leaves out tags because its client remembers their refusal. It names their types,
 * so that a repeat with `error.clientToken` sends the same request from a client that remembers nothing.
 */
export const tokenNaming = (moved: readonly string[]): string =>
  `aws-settle-1-${MOVABLE.map((type) => Number(moved.includes(type))).join('')}-${randomUUID()}`;

export function typesNamedBy(token: string): string[] {
  const [, bits = ''] = /^aws-settle-1-([01]{4})-/.exec(token) ?? [];
  return MOVABLE.filter((_, i) => bits[i] === '1');
}
