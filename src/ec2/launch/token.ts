// The tokens of a launch are a stored format: any change here would make a repeated call launch twice.
import { randomUUID } from 'node:crypto';
import { deriveToken, tokenFor } from '../../core/token.js';
import { literal } from '../instances/filter.js';
import { MOVABLE } from '../tagging/plan.js';

/** Every type that RunInstances takes tags for, sorted. */
const TAGGABLE = [
  'elastic-gpu',
  'elastic-inference-accelerator',
  'instance',
  'network-interface',
  'spot-instances-request',
  'volume',
];

const CANDIDATE = /^(?<prefix>aws-settle-2-[\da-f]{32}-)(?<index>\d+)(-[01]{6})?$/;
const candidatePrefix = (key: string): string => `aws-settle-2-${deriveToken('candidates', key).slice(0, 32)}-`;

/** A key's candidates share a prefix, so that one filter value finds a launch by any of them. */
export const candidateToken = (key: string, index: number): string => candidatePrefix(key) + index;

/** A refused request can bind its token too, so a request with fewer tags needs its own. */
export const tokenWithout = (token: string, types: string[]): string =>
  CANDIDATE.test(token)
    ? `${token}-${TAGGABLE.map((type) => Number(types.includes(type))).join('')}`
    : deriveToken(token, ...types);

/** The candidate that a token is of, if it is one's. */
export const candidateOf = (token = ''): number => Number(CANDIDATE.exec(token)?.groups?.index);

/** What a candidate's token shares with the others of its key. Any other token stands for itself. */
export const familyOf = (token = ''): string => CANDIDATE.exec(token)?.groups?.prefix ?? token;

/** The value of a `client-token` filter that finds this token, or the tokens of this family. */
export const filterValueOf = (token = ''): string =>
  CANDIDATE.test(`${familyOf(token)}0`) ? `${familyOf(token)}*` : literal(token);

/** Every token that a launch which began with this one can have ended under, with the tags that it then left out. */
export function possibleTokens(token: string): Map<string, string[]> {
  const subsets = TAGGABLE.reduce<string[][]>((all, type) => [...all, ...all.map((types) => [...types, type])], [[]]);
  return new Map(subsets.map((types) => [types.length > 0 ? tokenWithout(token, types) : token, types]));
}

/** Every token of a key's launches by `runInstances`, and the family of its candidates' tokens. */
export const tokensOfKey = (key: string): string[] => [
  ...possibleTokens(tokenFor('RunInstances', undefined, key)).keys(),
  candidatePrefix(key),
];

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
