// Reads a refusal, apart from what the script has done. Pure.
import { FINDS_NO, IS_MISSING, MISSING_CODE } from '../rules/signs.js';
import { codeOf, fieldsOf, wordingOf } from '../rules/thrown.js';
import type { Place } from '../sdk/stack.js';
import { isPlain } from '../util/plain.js';
import {
  type Identifier,
  identifiersIn,
  type Kind,
  type Leaf,
  leavesOf,
  mayBeSame,
  readOperation,
  singular,
  wordsOf,
} from './names.js';

export interface Refusal {
  operation: string;
  verb: string;
  noun: Kind;
  place: Place;
  error: unknown;
  code: string;
  /** The message in lower-case words, with `#0`, `#1` and so on in place of `names`, so that no name reads as wording. */
  message: string;
  /** The code in words, a full stop, and `message`. */
  text: string;
  names: string[];
  leaves: Leaf[];
  /** The identifiers in the request. */
  given: Identifier[];
}

/** A quotation, or a word with any punctuation inside it. */
const TOKEN = /(?<![\w])'[^']{1,600}'|"[^"]{1,600}"|[\w$/*+=@][\w$/*+=@.:-]{0,600}(?<![.:])/g;
const STATE =
  /^(running|stopped|available|completed|pending|creating|updating|modifying|active|enabled|failed|terminated|deleted)$/i;
const PLAIN_WORD = /^((in|non|service|shutting|well)-[a-z]+|[A-Z]+(_[A-Z]+)+|[a-z\d]+:[A-Za-z]+)$/;

/** Some fields hold a name and do not say so, as `Rule` does. They are only looked up, and never kept. */
function mayBeNames({ RequestItems }: { RequestItems?: unknown }, leaves: Leaf[]): Identifier[] {
  const tables = isPlain(RequestItems) ? Object.keys(RequestItems) : [];
  const words = leaves.filter(
    ({ path, value }) =>
      path.length === 1 && /^[\w./:@-]{1,300}$/.test(value) && /[a-z]/.test(value) && !STATE.test(value),
  );
  return [
    ...words
      .filter((leaf) => identifiersIn([leaf]).length === 0)
      .map((leaf) => ({ ...leaf, kind: wordsOf(leaf.path.join()).map(singular) })),
    // DynamoDB's batches have their tables as keys.
    ...tables.map((value) => ({ path: ['RequestItems'], value, item: {}, kind: ['table'] })),
  ];
}

export function readRefusal(operation: string, place: Place, input: object, error: unknown): Refusal {
  const leaves = leavesOf(input);
  const given = [...identifiersIn(leaves), ...mayBeNames(input, leaves)];
  const values = new Set(given.map(({ value }) => value));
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
        values.has(token) ||
        (!PLAIN_WORD.test(token) && /[-/_]|\d{3}|^arn:/.test(token) && !/^\d{1,3}$/.test(token));
      return isName ? mask(token) : inWords(token);
    }
    if (values.has(quoted)) return mask(quoted);
    if (STATE.test(quoted) || /^[A-Z_]+$/.test(quoted)) return inWords(quoted);
    return quoted
      .replace(/^\[|\]$/g, '')
      .split(/, ?/)
      .map(mask)
      .join(' ');
  });
  const code = codeOf(error);
  return {
    operation,
    ...readOperation(operation),
    place,
    error,
    code,
    message,
    text: `${wordsOf(code).join(' ')}. ${message}`,
    names,
    leaves,
    given,
  };
}

export const namesIn = ({ names }: Refusal, text: string): string[] =>
  [...text.matchAll(/#(\d+)/g)].flatMap(([, index]) => names[Number(index)] ?? []);

/** What a refusal says is missing. With no `kinds` it does not say what sort of thing, and with no `names` not which. */
export interface Missing {
  kinds: Kind[];
  names: string[];
}

const FILLER =
  /^(the|an?|one|or|more|specified|requested|given|provided|following|invalid|unknown|no|such|non|existent|not|found|doe|exist|exception|fault|error|id|identifier|name|arn|url|resource|entity|unavailable|scope|aw|\d+)$/;
const kindIn = (phrase: string): Kind =>
  wordsOf(phrase)
    .map(singular)
    .filter((word) => !FILLER.test(word));

/** What follows these is the owner, as in "no policy for the repository", unless it is "for name X". */
const OWNER = / (for|in|on|of|under|from|to|at)\b(?! (the )?(name|id|arn|identifier)\b)/;
const END_OF_NOUN = /#|[,(:]| (with|for|that|you|is|are|was|were|could|can|has|have|named|associated|found|exists?)\b/;
const SENTENCE_BREAK = /[.;] |: (?!#)| - | (because|since|but) /;

function phraseOf({ message }: Refusal): { phrase: string; isWeak: boolean } | undefined {
  // A message that relays another's ends with it.
  const matches = [...message.matchAll(IS_MISSING)];
  const last = matches.findLast(({ groups }) => !groups?.weak) ?? matches.at(-1);
  const before = FINDS_NO.exec(message);
  if (last && !(last.groups?.weak && before && !before.groups?.weak)) {
    const [named = ''] = /^(:| (for|with) (name|id|arn):?) #\d+/.exec(message.slice(last.index + last[0].length)) ?? [];
    const start = message.slice(0, last.index).split(SENTENCE_BREAK).at(-1) ?? '';
    return { phrase: `${start.split(OWNER, 1)[0]}${named}`, isWeak: Boolean(last.groups?.weak) };
  }
  if (!before) return undefined;
  const [sentence = ''] = message.slice(before.index + before[0].length).split(SENTENCE_BREAK, 1);
  return { phrase: sentence.split(OWNER, 1)[0] ?? '', isWeak: Boolean(before.groups?.weak) };
}

export function missingIn(refusal: Refusal): Missing | undefined {
  const { code, message, error } = refusal;
  const { phrase = '', isWeak = true } = phraseOf(refusal) ?? {};
  const said = kindIn(phrase.split(END_OF_NOUN, 1)[0] ?? '');
  const byCode = MISSING_CODE.test(code) || (message === '' && /^Invalid\w+Id$/.test(code));
  // "Invalid" means "not found" only when it is said of a thing's id.
  const isAboutId = said.length > 0 && /\b(id|identifier)s?\b/.test(phrase);
  if (!byCode && isWeak && !isAboutId) return undefined;

  const coded = byCode ? kindIn(code.replace(/^(AWS\.\w+|[A-Z\d]+)\.|^WAF/, '')) : [];
  const kinds = [said, coded].filter((kind) => kind.length > 0);
  // S3 names the bucket in a field, which matters where a copy has two.
  const fields = identifiersIn(leavesOf(fieldsOf(error), 1)).filter(({ kind }) =>
    kinds.some((one) => mayBeSame(one, kind)),
  );
  return { kinds, names: [...namesIn(refusal, phrase), ...fields.map(({ value }) => value)] };
}
