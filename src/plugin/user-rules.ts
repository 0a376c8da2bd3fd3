import { types } from 'node:util';
import type { InputIssue } from '../core/errors.js';

/** A refusal of your own to wait out. A call is repeated only after AWS's definite refusal. */
export interface SettleRule {
  /**
   * Such as `'GetObject'`. A string must equal it.
   * @defaultValue any operation
   */
  operation?: string | RegExp | undefined;
  /** AWS's code or the error's `name`, such as `'AccessDenied'`. A string must equal one of them. */
  code: string | RegExp;
  /**
   * A string must occur in the message.
   * @defaultValue any message
   */
  message?: string | RegExp | undefined;
  /**
   * How long the refusal is retried, from the first one.
   * @defaultValue `60_000`
   */
  retryForMs?: number | undefined;
}

const isPattern = (value: unknown): boolean =>
  (typeof value === 'string' && value.trim() !== '') || types.isRegExp(value);
const PATTERN = 'Give a string that is not empty, or a regular expression.';

function fieldIssue(name: string, value: unknown): [problem: string, fix: string] | undefined {
  if (value === undefined) return name === 'code' ? ['It is missing.', PATTERN] : undefined;
  if (name === 'retryForMs') {
    const isDuration = typeof value === 'number' && value >= 0;
    return isDuration ? undefined : ['This value is not valid.', 'Give a number of milliseconds, 0 or more.'];
  }
  if (!['operation', 'code', 'message'].includes(name)) {
    return ['A rule has no such field.', 'It has: operation, code, message, retryForMs.'];
  }
  return isPattern(value) ? undefined : ['This value is not valid.', PATTERN];
}

export function ruleIssues(rules: unknown = []): InputIssue[] {
  const fix = "Give a list like [{ code: 'AccessDenied' }].";
  if (!Array.isArray(rules)) return [{ path: 'options.rules', problem: 'This is not a list.', fix }];
  return Array.from(rules).flatMap((rule: unknown, i): InputIssue[] => {
    const path = `options.rules[${i}]`;
    if (typeof rule !== 'object' || rule === null) return [{ path, problem: 'This is not a rule.', fix }];
    return Object.entries({ code: undefined, ...rule }).flatMap(([name, value]) => {
      const issue = fieldIssue(name, value);
      return issue ? { path: `${path}.${name}`, problem: issue[0], fix: issue[1] } : [];
    });
  });
}

/** `search` ignores the position that a global pattern keeps between calls. */
const matches = (pattern: string | RegExp | undefined, texts: string[]): boolean =>
  pattern === undefined ||
  texts.some((text) => (typeof pattern === 'string' ? text === pattern.trim() : text.search(pattern) >= 0));

export const holds = (rule: SettleRule, operation: string, codes: string[], message: string): boolean =>
  matches(rule.operation, [operation, `${operation}Command`]) &&
  matches(rule.code, codes) &&
  (typeof rule.message === 'string' ? message.includes(rule.message) : matches(rule.message, [message]));
