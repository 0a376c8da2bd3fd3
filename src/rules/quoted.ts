// AWS can quote a request in its refusal. This keeps two other forms of such a message, and leaves the error as it is.
import { messageOf, readAs } from './thrown.js';
import { STATE } from './words.js';

/** The strings of a request. */
export interface Values {
  secret: Set<string>;
  open: Set<string>;
}

export const HIDDEN = '***';

/** A value this short is part of many words, so it counts only as a word of its own. */
const SHORTEST_PART = 4;

/** A text, and where each of its characters, and its end, lies in the message. */
interface Level {
  text: string;
  starts: number[];
}

/** Takes off one level of JSON's escapes. */
function unescaped({ text, starts }: Level): Level {
  const parts = [...text.matchAll(/\\(u[\dA-Fa-f]{4}|["\\/nrtbf])|[^]/g)];
  return {
    text: parts.map(([part]) => (part.length > 1 ? (JSON.parse(`"${part}"`) as string) : part)).join(''),
    starts: [...parts.map(({ index }) => starts[index] ?? 0), ...starts.slice(-1)],
  };
}

/** Finds every place of any of the values in one pass over the text, since a request may have thousands. */
function placesOf(values: Set<string>, text: string): [at: number, value: string][] {
  const lengthsByStart = new Map<string, Set<number>>();
  for (const value of values) {
    const start = value.slice(0, SHORTEST_PART);
    lengthsByStart.set(start, (lengthsByStart.get(start) ?? new Set<number>()).add(value.length));
  }
  const places: [number, string][] = [];
  for (const size of new Set([...lengthsByStart.keys()].map(({ length }) => length))) {
    for (let at = 0; at + size <= text.length; at++) {
      for (const length of lengthsByStart.get(text.slice(at, at + size)) ?? []) {
        const value = text.slice(at, at + length);
        if (!values.has(value)) continue;
        const isInWord = /\w/.test(text.charAt(at - 1) + text.charAt(at + value.length));
        if (value.length >= SHORTEST_PART || !isInWord) places.push([at, value]);
      }
    }
  }
  return places;
}

type Test = (value: string, before: string, after: string) => boolean;

/** Replaces each secret where `test` holds: as it is, or escaped once or twice. They may overlap, so all are found first. */
function without(secrets: Set<string>, message: string, test: Test): string {
  const isHidden = new Uint8Array(message.length);
  let level: Level = { text: message, starts: Array.from({ length: message.length + 1 }, (_, at) => at) };
  for (let depth = 0; ; depth++, level = unescaped(level)) {
    const { text, starts } = level;
    for (const [at, value] of placesOf(secrets, text)) {
      const end = at + value.length;
      if (test(value, text.slice(Math.max(0, at - 4), at), text.slice(end, end + 2)))
        isHidden.fill(1, starts[at], starts[end]);
    }
    if (depth === 2 || !text.includes('\\')) break;
  }
  return message.replace(/[^]/g, (character, at: number) =>
    !isHidden[at] ? character : isHidden[at - 1] ? '' : HIDDEN,
  );
}

/**
 * Messages of ours show the error with no secret at all. Rules read it with none that is quoted: a value may also be one
 * of AWS's own words, a state, or a name that the request gives openly, and there it must stay.
 */
export function conceal(error: unknown, { secret, open }: Values): void {
  const secrets = new Set([...secret].filter((value) => value.trim() !== ''));
  if (secrets.size === 0) return;
  const isQuoted: Test = (value, before, after) => {
    const isInPair = /(": ?"|=)$/.test(before) || /^(":|=)/.test(after);
    const isSetOff = /(["'`[({]|: )$/.test(before) && /^(["'`\])},.]|$)/.test(after);
    return isInPair || (isSetOff && !open.has(value) && !STATE.test(value) && !value.startsWith('arn:'));
  };
  const message = messageOf(error);
  readAs(error, {
    shown: without(secrets, message, () => true),
    wording: without(secrets, message, isQuoted),
  });
}
