import type { EC2Client, Instance, Reservation } from '@aws-sdk/client-ec2';
import { batch, type BatchOptions } from '../../core/batch.js';
import type { Call } from '../../core/call.js';
import { type Found, orThrow } from '../../core/lookup.js';
import { AGAIN, poll } from '../../core/poll.js';
import { onlyThrottles } from '../../core/retry.js';
import { awsTime } from '../../sdk/client.js';
import { isStubbed } from '../../sdk/stub.js';
import { RESERVATIONS_BY_TOKEN } from '../instances/describe.js';
import { isDead, launchedAt } from '../instances/state.js';
import { familyOf, filterValueOf } from './token.js';

/** The instances of one launch, dead ones too, as far as they have shown. */
export type FoundLaunch = Reservation & { Instances: [Instance, ...Instance[]] };

export const isLive = ({ Instances }: FoundLaunch): boolean => !Instances.every(isDead);

/** What tells a launch from any other, whichever of its instances have shown. A fake may give only the token. */
export const launchKey = ({ ReservationId, Instances }: Reservation): string =>
  `${ReservationId} ${Instances?.[0]?.ClientToken}`;

const startOf = ({ Instances }: FoundLaunch): number => Math.min(...Instances.map(launchedAt));

/**
 * Orders a key's launches, so that every caller picks the same one: live before dead, then by time, then by
 * reservation. Only whole seconds count, which is how AWS gives the time.
 */
export function byPrecedence(a: FoundLaunch, b: FoundLaunch): number {
  const second = (launch: FoundLaunch): number => Math.floor(startOf(launch) / 1000);
  const [one, other] = [launchKey(a), launchKey(b)];
  return Number(isLive(b)) - Number(isLive(a)) || second(a) - second(b) || Number(one > other) - Number(one < other);
}

/** How much longer than another a launch may take to show. */
const SHOWING_SPREAD_MS = 1000;

/** How long after a launch has shown another may still show that comes before it: one from later in the same second. */
export const rivalsShowWithinMs = (launch: FoundLaunch): number =>
  1000 - (startOf(launch) % 1000 || 0) + SHOWING_SPREAD_MS;

/**
 * Puts together the pieces of each launch, from several pages or looks, and gives the launches by precedence. A later
 * piece is taken to be newer, but an instance that has shown as dead stays so, since a replica may be behind.
 */
export function joined(pieces: Reservation[]): FoundLaunch[] {
  const launches = new Map<string, FoundLaunch>();
  for (const piece of pieces) {
    const known = launches.get(launchKey(piece))?.Instances ?? [];
    const all = [...known, ...(piece.Instances ?? []), ...known.filter(isDead)];
    const [first, ...rest] = new Map(all.map((instance) => [instance.InstanceId, instance])).values();
    if (first) launches.set(launchKey(piece), { ...piece, Instances: [first, ...rest] });
  }
  return [...launches.values()].sort(byPrecedence);
}

/** Looks once for the launches under some tokens, or families of tokens, and gives them by precedence. */
export async function launchesUnder(
  call: Call,
  ec2: EC2Client,
  tokens: string[],
  options?: BatchOptions,
): Promise<Found<FoundLaunch>> {
  const { items, failure } = await batch(
    call,
    ec2,
    RESERVATIONS_BY_TOKEN,
    [...new Set(tokens.map(filterValueOf))],
    options,
  );
  // The filter for one candidate's token finds the others' too.
  const isAsked = ({ ClientToken = '' }: Instance): boolean =>
    tokens.includes(ClientToken) || tokens.includes(familyOf(ClientToken));
  return { items: joined(items.map((one) => ({ ...one, Instances: one.Instances?.filter(isAsked) }))), failure };
}

export interface Search {
  tokens: string[];
  /** Whether a launch may have been made moments ago, so that "none" needs the grace time. */
  mayBeNew: boolean;
  /** The most instances that a launch can have, where that is known. */
  sizeOf?: (instance: Instance) => number | undefined;
  /** A look that is refused counts as "none". */
  optional?: boolean;
}

/** Whether all that was launched with an instance must have shown. A stub that gives no time has no delays either. */
export const isOld = (call: Call, ec2: EC2Client, instance: Instance): boolean =>
  instance.LaunchTime ? awsTime(ec2) - launchedAt(instance) >= call.grace.ms : isStubbed(ec2);

/** A launch's instances appear one by one. So unless all are known to be there, this looks until the launch is as old as the grace time. */
export function findLaunches(call: Call, ec2: EC2Client, search: Search): Promise<FoundLaunch[]> {
  const { tokens, mayBeNew, sizeOf, optional } = search;
  let launches: FoundLaunch[] = [];
  const isWhole = ({ Instances }: FoundLaunch): boolean =>
    Instances.length >= (sizeOf?.(Instances[0]) ?? Infinity) || Instances.every((one) => isOld(call, ec2, one));

  return poll(call, async (grace) => {
    const isLast = grace.isOver();
    const options = { alone: isLast || !mayBeNew, policy: optional ? onlyThrottles : undefined };
    const found = await launchesUnder(call, ec2, tokens, options);
    launches = joined([...launches, ...(optional ? found.items : orThrow(found))]);
    return isLast || (launches.length > 0 ? launches.every(isWhole) : !mayBeNew) ? launches : AGAIN;
  });
}
