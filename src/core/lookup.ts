import type { Failure, Outcome } from '../sdk/outcome.js';
import type { Command } from '../sdk/send.js';

/** It takes a function that makes the command, since it may send more than once, and a command can be sent only once. */
export type Send = <Output>(command: () => Command<Output>) => Promise<Outcome<Output>>;

/**
 * What a request for some ids gave. A `failure` beside `items` is about the ids that are not among them. It is
 * "not found" only if AWS has said so of every one of those.
 */
export interface Found<Item> {
  items: Item[];
  failure?: Failure | undefined;
}

/** A Describe call that takes several ids. */
export interface Lookup<Item> {
  operation: string;
  /** Calls share requests under the same operation and key. */
  key?: string;
  /** The most ids that one request takes. */
  size: number;
  /** The answer does not change, so calls that come later may have it too. */
  lasting?: boolean;
  idOf: (item: Item) => string | undefined;
  fetch(ids: string[], send: Send): Promise<Found<Item>>;
}

/** No ids give no chunk. That matters: a Describe call with an empty list describes the whole account. */
export const chunks = (ids: string[], size: number): string[][] =>
  Array.from({ length: Math.ceil(ids.length / size) }, (_, i) => ids.slice(i * size, (i + 1) * size));

/** Follows `NextToken`. A page can be short, or empty, and still have one. */
export async function allPages<Page extends { NextToken?: string | undefined }, Item>(
  page: (next: { NextToken?: string }) => Promise<Outcome<Page>>,
  itemsOf: (page: Page) => Item[] | undefined,
  isEnough?: (items: Item[]) => boolean,
): Promise<Found<Item>> {
  const items: Item[] = [];
  for (let next = {}; ;) {
    const outcome = await page(next);
    if (outcome.type !== 'answered') return { items: [], failure: outcome };
    // A stub gives nothing for a command that it does not know.
    const output = outcome.output ?? ({} as Page);
    items.push(...(itemsOf(output) ?? []));
    if (!output.NextToken || isEnough?.(items)) return { items };
    next = { NextToken: output.NextToken };
  }
}

/** The items, unless the lookup failed. */
export function orThrow<Item>({ items, failure }: Found<Item>): Item[] {
  if (failure) throw failure.error;
  return items;
}
