import type { Filter, Tag } from '@aws-sdk/client-ec2';
import { AwsError, type World } from './world.js';

type Value = string | number | boolean | undefined;

/** The filters that a Describe call knows besides `tag:` and `tag-key`, each with what it looks at. */
export type Filters<Item> = Record<string, (item: Item) => Value | Value[]>;

interface Query {
  Filters?: Filter[] | undefined;
  MaxResults?: number | undefined;
  NextToken?: string | undefined;
}

function testFor<Item extends object>(
  { Name = '', Values = [] }: Filter,
  known: Filters<Item>,
): (item: Item) => boolean {
  const tags = (item: { Tags?: Tag[]; TagSet?: Tag[] }): Tag[] => item.Tags ?? item.TagSet ?? [];
  const all: Filters<Item> = { ...known, 'tag-key': (item) => tags(item).map(({ Key }) => Key) };
  const field = Name.startsWith('tag:')
    ? (item: Item): Value => tags(item).find(({ Key }) => Key === Name.slice(4))?.Value
    : Object.hasOwn(all, Name) && all[Name];
  if (!field) {
    const names = ['tag:KEY', ...Object.keys(all)].join(', ');
    throw new AwsError('NotSimulated', `The simulator does not know the filter ${Name} here. It knows ${names}.`);
  }
  const wildcard = (part: string): string =>
    part === '*'
      ? '.*'
      : part === '?'
        ? '.?'
        : `\\u{${part.codePointAt(part.length > 1 && part[0] === '\\' ? 1 : 0)?.toString(16)}}`;
  const pattern = new RegExp(`^(?:${Values.map((value) => value.replace(/\\.|\W/gsu, wildcard)).join('|')})$`, 'su');
  return (item) => [field(item)].flat().some((value) => value !== undefined && pattern.test(String(value)));
}

/** The output of a Describe call: one page of the items that pass its filters, under `member`. */
export function list<Item extends object, Member extends string>(
  world: World,
  member: Member,
  items: Item[],
  { Filters = [], MaxResults = Infinity, NextToken = '0' }: Query,
  known: Filters<Item> = {},
): Record<Member, Item[]> & { NextToken?: string | undefined } {
  if (Filters.flatMap(({ Values = [] }) => Values).length > 200) {
    throw new AwsError('FilterLimitExceeded', 'The maximum number of filter values specified on a single call is 200');
  }
  if (!/^\d+$/.test(NextToken))
    throw new AwsError('InvalidPaginationToken', 'The specified pagination token is not valid.');
  const tests = Filters.map((filter) => testFor(filter, known));
  const passing = items.filter((item) => tests.every((test) => test(item)));
  const end = Number(NextToken) + Math.min(MaxResults, world.options.pageSize);
  const page = { [member]: passing.slice(Number(NextToken), end) } as Record<Member, Item[]>;
  return { ...page, NextToken: end < passing.length ? String(end) : undefined };
}

/** For the calls that have no pages. */
export const listAll = <Item extends object>(items: Item[], { Filters = [] }: Query, known: Filters<Item>): Item[] =>
  Filters.reduce((passing, filter) => passing.filter(testFor(filter, known)), items);
