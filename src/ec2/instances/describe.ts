import {
  DescribeInstancesCommand,
  type EC2Client,
  type Filter,
  type Instance,
  type Reservation,
} from '@aws-sdk/client-ec2';
import { allPages, batch, type Found, type Lookup, type Send } from '../../core/batch.js';
import type { Call } from '../../core/call.js';
import { notFoundUpTo } from '../../core/retry.js';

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
  const fetch = async (ids: string[], send: Send): Promise<Found<Item>> => {
    const first = await describe(send, ids);
    if (first.failure?.reason !== 'not-found' || ids.length === 1) return first;
    const { items, failure } = await describe(send, undefined, [{ Name: filterName, Values: ids }]);
    // An endpoint that has no filters leaves the first refusal standing.
    return { items, failure: failure && failure.reason !== 'other' ? failure : first.failure };
  };
  return { operation, size: MOST_IDS, idOf, fetch };
}

const reservations = (send: Send, input: object): Promise<Found<Reservation>> =>
  allPages(
    (next) => send(new DescribeInstancesCommand({ ...input, ...next })),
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
  idOf: ({ Instances }) => Instances?.[0]?.ClientToken,
  fetch: (Values, send) => reservations(send, { Filters: [{ Name: 'client-token', Values }] }),
};

/** Those of the instances that EC2 shows now. */
export async function describeVisible(call: Call, ec2: EC2Client, ids: string[]): Promise<Instance[]> {
  const { items, failure } = await batch(call, ec2, INSTANCES, ids, notFoundUpTo(0));
  if (failure && failure.reason !== 'not-found') throw failure.error;
  return items;
}
