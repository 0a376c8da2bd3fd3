import type { IAMClient } from '@aws-sdk/client-iam';
import { type Call, withCall } from '../core/call.js';
import { AGAIN, type Look, poll } from '../core/poll.js';
import { Shared } from '../pacing/share.js';
import { now } from '../util/clock.js';
import { relay } from '../util/text.js';
import { describeSighting, lookUp, roleHint, type Sighting } from './profile.js';

/** What a background watch on a profile has learnt. Calls read it between attempts, so IAM never holds one up. */
export interface Watch {
  /** The latest sighting. `askedAt` dates it by the question, so that a slow answer does not pass for a recent one. */
  latest?: (Sighting & { askedAt: number; watchedMs: number }) | undefined;
  /** Why IAM could not be asked. */
  failure?: string;
  hint: () => Promise<string>;
  stop: AbortController;
}

const watches = new Shared<Watch, Call>();

/** Asks IAM until it shows the profile with a role, or fails: a denied client is asked once. */
function start(iam: IAMClient, profile: string, calls: Set<Call>): Watch {
  const stop = new AbortController();
  let hint: Promise<string> | undefined;
  const watch: Watch = { stop, hint: () => (hint ??= roleHint(stop.signal, iam, profile)) };
  const tell = (status: Sighting['status'] | 'unavailable', message: string): void =>
    calls.forEach((call) => call.emit({ type: 'profile-check', profile, status }, message));

  const look = async (call: Call, watchedMs: number): Promise<Look<undefined>> => {
    const askedAt = now();
    watch.latest = { ...(await lookUp(call, iam, profile)), askedAt, watchedMs };
    tell(watch.latest.status, describeSighting(watch.latest, profile));
    return watch.latest.status === 'ready' ? undefined : AGAIN;
  };
  withCall('read', { signal: stop.signal }, (call) => poll(call, (grace) => look(call, grace.waitedMs())), null).catch(
    (error: unknown) => {
      watch.latest = undefined;
      watch.failure = `IAM could not be asked: ${relay(error)}`;
      tell('unavailable', watch.failure);
    },
  );
  return watch;
}

/** Joins the watch that all calls with this IAM client and profile share. */
export function joinWatch(call: Call, iam: IAMClient, profile: string): { watch: Watch; leave: () => void } {
  const { state: watch } = watches.join(call, iam, profile, (calls) => start(iam, profile, calls));
  return { watch, leave: () => void (watches.leave(call, iam, profile) && watch.stop.abort()) };
}
