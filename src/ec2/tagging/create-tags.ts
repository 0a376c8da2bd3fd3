import { CreateTagsCommand, type EC2Client } from '@aws-sdk/client-ec2';
import type { Call } from '../../core/call.js';
import { chunks } from '../../core/lookup.js';
import { type Policy, request } from '../../core/retry.js';
import { Shared } from '../../pacing/share.js';
import type { Failure, Time } from '../../sdk/outcome.js';
import { now } from '../../util/clock.js';
import { sleep } from '../../util/signals.js';
import { listOf } from '../../util/text.js';
import type { PendingTags } from './pending.js';

export type Step = PendingTags['tags'][number];

/** CreateTags takes 1,000 ids, and AWS advises fewer. */
const MOST_IDS = 200;

/** One slow id should not hold up the parallel calls for longer than this. */
const LONGEST_LAG_MS = 10_000;

/** A lag is the age at which an id was last refused, so the next try comes a little later than that. */
const MARGIN_MS = 300;

/** How long new ids of each type have lately stayed not found. */
const lags = new Shared<{ ms: number }>();

export interface Tagger {
  /** Whether other calls on the client are tagging this type of resource too. */
  hasParallelCalls(): boolean;
  /** Tags ids that we first heard of at `seenAt`, and gives the failure that stopped it, if any. */
  tag(ids: string[], seenAt: number, notFoundTime: () => Time): Promise<Failure | undefined>;
}

/**
 * Carries out one step of tagging. A request that comes before its ids have shown is wasted, and CreateTags has a rate
 * limit. So among parallel calls, each first waits for as long as the others' ids have taken to show.
 */
export function taggerFor(call: Call, ec2: EC2Client, { resourceType, tags }: Step): Tagger {
  const { state: lag, calls } = lags.join(call, ec2, resourceType, () => ({ ms: 0 }));
  const hasParallelCalls = (): boolean => calls.size > 1;

  const tag: Tagger['tag'] = async (ids, seenAt, notFoundTime) => {
    // The time can shrink during the wait, once another instance of the launch has been tagged.
    const notFound = {
      key: 'not-found',
      get ms() {
        return notFoundTime().ms;
      },
      get limit() {
        return notFoundTime().limit;
      },
    };
    const policy: Policy = ({ reason }, usual) => {
      if (reason !== 'not-found') return usual;
      lag.ms = Math.min(LONGEST_LAG_MS, Math.max(lag.ms, now() - seenAt));
      return notFound;
    };
    for (const Resources of chunks(ids, MOST_IDS)) {
      const earlyMs = seenAt + lag.ms - now();
      if (hasParallelCalls() && earlyMs > 0) await sleep(call.signal, earlyMs + MARGIN_MS);
      const command = (): CreateTagsCommand => new CreateTagsCommand({ Resources, Tags: tags });
      const outcome = await request(call, ec2, 'CreateTags', command, policy);
      if (outcome.type !== 'answered') return outcome;
      // Ids may have become quicker to show, which only an earlier try can find out.
      lag.ms *= 0.99;
      call.emit(
        { type: 'tagged', resourceType, resourceIds: Resources },
        `Tagged ${resourceType} ${listOf(Resources)}.`,
      );
    }
    return undefined;
  };
  return { hasParallelCalls, tag };
}
