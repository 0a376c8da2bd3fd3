import { shownOf } from '../rules/thrown.js';

export const capped = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length)}...` : text;

/** Quotes users' text, so that a line break or a quote in it cannot pass for part of a message. */
export const quote = (text: unknown): string => capped(JSON.stringify(text) ?? 'nothing', 300);

export const seconds = (ms: number): string => `${ms < 10_000 ? Math.round(ms / 100) / 10 : Math.round(ms / 1000)} s`;

/** Lists ids for a message, the first few only. */
export const listOf = (ids: string[]): string =>
  ids.slice(0, 5).join(', ') + (ids.length > 5 ? ` and ${ids.length - 5} more` : '');

export const oneLine = (text: string): string => capped(text.replace(/\s+/g, ' ').trim(), 500);

/** Someone else's error or text as a sentence. Only its first line: a signature error goes on to quote the session token. */
export function relay(error: unknown): string {
  const [line = ''] = (shownOf(error).trim() || 'No reason was given').split(/[\r\n]/, 1);
  return oneLine(line).replace(/\.?$/, '.');
}
