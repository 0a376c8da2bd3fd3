import {
  DescribeInstancesCommand,
  type EC2Client,
  type Filter,
  type Instance,
  type Reservation,
} from '@aws-sdk/client-ec2';
import { batch } from '../../core/batch.js';
import type { Call } from '../../core/call.js';
import { allPages, chunks, type Found, type Lookup, type Send } from '../../core/lookup.js';
import { NO_TIME, notFoundUpTo } from '../../core/retry.js';
import { messageOf } from '../../rules/thrown.js';
import type { Failure } from '../../sdk/outcome.js';
import { filterValueOf } from '../launch/token.js';
import { literal } from './filter.js';

/** A call takes at most this many filter values. */
const MOST_IDS = 200;

/**
 * An EC2 Describe call by ids. It fails as a whole on one unknown id, and then the same ids go in a filter, which
 * leaves that one out. The filter does not come first, because it never says what is wrong with an id.
 */
export function byIds<Item>(
  operation: string,
  filterName: string,
  idOf: (item: Item) => string | undefined,
  describe: (send: Send, ids?: string[], filters?: Filter[]) => Promise<Found<Item>>,
): Lookup<Item> {
  /** On an endpoint that has no filters: the refusal names some unknown ids, or else halves are tried. */
  const narrow = async (ids: string[], send: Send, refusal: Failure): Promise<Found<Item>> => {
    const named = new Set(messageOf(refusal.error).split(/[^\w-]+/));
    const rest = ids.length > 1 ? ids.filter((id) => !named.has(id)) : [];
    const isNarrower = rest.length < ids.length;
    const parts = await Promise.all(
      chunks(rest, isNarrower ? MOST_IDS : Math.ceil(ids.length / 2)).map(async (part) => {
        const found = await describe(send, part);
        return found.failure?.reason === 'not-found' ? narrow(part, send, found.failure) : found;
      }),
    );
    const other = parts.find(({ failure }) => failure && failure.reason !== 'not-found');
    return { items: parts.flatMap(({ items }) => items), failure: other?.failure ?? refusal };
  };
  const fetch = async (ids: string[], send: Send): Promise<Found<Item>> => {
    const first = await describe(send, ids);
    if (first.failure?.reason !== 'not-found' || ids.length === 1) return first;
    const { items, failure = first.failure } = await describe(send, undefined, [
      { Name: filterName, Values: ids.map(literal) },
    ]);
    const isRefused = failure !== first.failure && (failure.reason === 'other' || failure.reason === 'not-found');
    return isRefused ? narrow(ids, send, first.failure) : { items, failure };
  };
  return { operation, size: MOST_IDS, idOf, fetch };
}

const reservations = (send: Send, input: object): Promise<Found<Reservation>> =>
  allPages(
    (next) => send(() => new DescribeInstancesCommand({ ...input, ...next })),
    ({ Reservations }) => Reservations,
  );

export const INSTANCES = /* @__PURE__ */ byIds<Instance>(
  'DescribeInstances',
  'instance-id',
  ({ InstanceId }) => InstanceId,
  async (send, InstanceIds, Filters) => {
    const { items, failure } = await reservations(send, InstanceIds ? { InstanceIds } : { Filters });
    return { items: items.flatMap(({ Instances }) => Instances ?? []), failure };
  },
);

export const RESERVATIONS_BY_TOKEN: Lookup<Reservation> = {
  operation: 'DescribeInstances',
  key: 'client-token',
  size: MOST_IDS,
  idOf: ({ Instances }) => filterValueOf(Instances?.[0]?.ClientToken),
  fetch: (Values, send) => reservations(send, { Filters: [{ Name: 'client-token', Values }] }),
};

/** Those of the instances that EC2 shows now. A look that is `alone` can prove that the others are not there. */
export async function describeVisible(call: Call, ec2: EC2Client, ids: string[], alone = false): Promise<Instance[]> {
  const { items, failure } = await batch(call, ec2, INSTANCES, ids, { policy: notFoundUpTo(NO_TIME), alone });
  if (failure && failure.reason !== 'not-found') throw failure.error;
  return items;
}
