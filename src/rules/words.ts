// Puts AWS's names and messages into plain words, so that one pattern serves every service.
import { codeOf, wordingOf } from './thrown.js';

/** A kind of thing, in lower-case singular words, such as `['security', 'group']`. */
export type Kind = string[];

export const wordsOf = (text: string): string[] =>
  (text.match(/[A-Z]{2,}s(?![a-z])|[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|\d+/g) ?? []).map((word) => word.toLowerCase());

const singular = (word: string): string =>
  word.replace(/ies$/, 'y').replace(/(?<=ss|alias|status)es$|(?<!s|u|alia)s$/, '');

export const kindOf = (text: string): Kind => wordsOf(text).map(singular);

export const startsWith = (kind: Kind, start: Kind): boolean =>
  start.length > 0 && start.every((word, i) => kind[i] === word);
export const endsWith = (kind: Kind, end: Kind): boolean => startsWith(kind.toReversed(), end.toReversed());

/** A "group" may be a security group, but a placement group is none. */
export const mayBeSame = (a: Kind, b: Kind): boolean =>
  a.length > 0 && a.at(-1) === b.at(-1) && (a.length < 2 || b.length < 2 || a.at(-2) === b.at(-2));

export interface Wording {
  code: string;
  /** The message in lower-case words, with `#0`, `#1` and so on in place of `names`, so that no name reads as wording. */
  message: string;
  /** The code in words, a full stop, and `message`. */
  text: string;
  names: string[];
}

/** A quotation, or a word with any punctuation inside it. */
const TOKEN = /(?<![\w])'[^']{1,600}'|"[^"]{1,600}"|[\w$/*+=@][\w$/*+=@.:-]{0,600}(?<![.:])/g;
const PLAIN_WORD = /^((in|non|service|shutting|well)-[a-z]+|[A-Z]+(_[A-Z]+)+|[a-z\d]+:[A-Za-z]+)$/;
export const STATE =
  /^(running|stopped|available|completed|pending|creating|updating|modifying|active|enabled|failed|terminated|deleted)$/i;

/** `requested` has the names in the request, which may look like words. */
export function readWording(error: unknown, requested = new Set<string>()): Wording {
  const names: string[] = [];
  const mask = (name: string): string => `#${names.push(name) - 1}`;
  const inWords = (word: string): string => word.replace(/[A-Za-z\d_]+/g, (part) => wordsOf(part).join(' '));

  // The SDK puts these in place of an empty message.
  const wording = wordingOf(error)
    .replace(/^Unknown(Error)?$| \(Service: .*/, '')
    .replaceAll('#', '');
  const message = wording.replace(TOKEN, (token, at: number) => {
    const quoted = /^['"]/.test(token) ? token.slice(1, -1) : undefined;
    if (quoted === undefined) {
      const follows = / (with|template) name $/.test(wording.slice(Math.max(0, at - 15), at));
      const isName =
        follows ||
        requested.has(token) ||
        (!PLAIN_WORD.test(token) && /[-/_]|\d{3}|^arn:/.test(token) && !/^\d{1,3}$/.test(token));
      return isName ? mask(token) : inWords(token);
    }
    if (requested.has(quoted)) return mask(quoted);
    if (STATE.test(quoted) || /^[A-Z_]+$/.test(quoted)) return inWords(quoted);
    return quoted
      .replace(/^\[|\]$/g, '')
      .split(/, ?/)
      .map(mask)
      .join(' ');
  });
  const code = codeOf(error);
  return { code, message, text: `${wordsOf(code).join(' ')}. ${message}`, names };
}

/** The names in a part of the message. */
export const namesIn = ({ names }: Wording, part: string): string[] =>
  [...part.matchAll(/#(\d+)/g)].flatMap(([, index]) => names[Number(index)] ?? []);
