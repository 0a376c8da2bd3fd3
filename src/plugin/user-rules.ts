import { types } from 'node:util';
import { type InputIssue, issue } from '../core/errors.js';
import { duration } from '../core/options.js';
import { asText, codeOf, fieldsOf, unquoted } from '../rules/thrown.js';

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

function fieldIssues(path: string, name: string, value: unknown): InputIssue[] {
  if (value === undefined) return name === 'code' ? issue(path, 'It is missing.', PATTERN) : [];
  const [isDuration, wanted] = duration;
  if (name === 'retryForMs') return isDuration(value) ? [] : issue(path, 'This value is not valid.', `Give ${wanted}.`);
  if (!['operation', 'code', 'message'].includes(name)) {
    return issue(path, 'A rule has no such field.', 'It has: operation, code, message, retryForMs.');
  }
  return isPattern(value) ? [] : issue(path, 'This value is not valid.', PATTERN);
}

export function ruleIssues(rules: unknown = []): InputIssue[] {
  const fix = "Give a list like [{ code: 'AccessDenied' }].";
  if (!Array.isArray(rules)) return issue('options.rules', 'This is not a list.', fix);
  return Array.from(rules).flatMap((rule: unknown, i) => {
    const path = `options.rules[${i}]`;
    if (typeof rule !== 'object' || rule === null) return issue(path, 'This is not a rule.', fix);
    return Object.entries({ code: undefined, ...rule }).flatMap(([name, value]) =>
      fieldIssues(`${path}.${name}`, name, value),
    );
  });
}

/** `search` ignores the position that a global pattern keeps between calls. */
const matches = (pattern: string | RegExp | undefined, texts: string[]): boolean =>
  pattern === undefined ||
  texts.some((text) => (typeof pattern === 'string' ? text === pattern.trim() : text.search(pattern) >= 0));

export function holds(rule: SettleRule, operation: string, error: unknown): boolean {
  const names = [codeOf(error), asText(fieldsOf(error).name)];
  const codes = [...names, ...names.map((name) => name.replace(/(Exception|Fault)$/, ''))];
  const message = unquoted(error);
  return (
    matches(rule.operation, [operation, `${operation}Command`]) &&
    matches(rule.code, codes) &&
    (typeof rule.message === 'string' ? message.includes(rule.message) : matches(rule.message, [message]))
  );
}
