import type { EC2Client, Reservation } from '@aws-sdk/client-ec2';
import { type Call, withPart } from '../../core/call.js';
import { orThrow } from '../../core/lookup.js';
import { AGAIN, briefPauseMs, type Look, poll } from '../../core/poll.js';
import { isStubbed } from '../../sdk/stub.js';
import { now } from '../../util/clock.js';
import { listOf } from '../../util/text.js';
import { idsOf, isDead } from '../instances/state.js';
import type { InstanceWait } from '../instances/wait.js';
import { byPrecedence, type FoundLaunch, isLive, launchesUnder, rivalsShowWithinMs } from '../launch/find.js';
import type { KeyLaunches } from './key-launches.js';

/**
 * No token ties candidates together, so a call that came before another call's instances showed may have launched a
 * second time. This looks until any launch that comes before the call's own must have shown, and throws if one has.
 * If the look fails, the call's launch stands.
 */
export async function assertFirst(wait: InstanceWait, reply: Reservation, launches: KeyLaunches): Promise<void> {
  const holdsAny = (ids: string[]) => (launch: FoundLaunch) => idsOf(launch.Instances).some((id) => ids.includes(id));
  const isOwn = holdsAny(wait.ids);
  const wasSeenBefore = holdsAny(launches.all.flatMap(({ Instances }) => idsOf(Instances)));
  const shown = (): FoundLaunch | undefined => launches.all.find(isOwn);
  const own = (): FoundLaunch => shown() ?? ({ Instances: [], ...reply } as Reservation as FoundLaunch);
  const earlier = (): FoundLaunch | undefined =>
    launches.all.find((one) => !isOwn(one) && isLive(one) && (wasSeenBefore(one) || byPrecedence(one, own()) < 0));
  let { searches } = launches;
  let watchUntil = Infinity;

  const lookOn = async (part: Call, ec2: EC2Client, tokens: string[]): Promise<void> => {
    launches.add(ec2, orThrow(await launchesUnder(part, ec2, tokens)));
    if (shown()) watchUntil = Math.min(watchUntil, now() + rivalsShowWithinMs(own()));
  };
  const look = async (part: Call): Promise<Look<void>> => {
    const isLast = now() >= watchUntil;
    const hasStub = searches.some(([ec2]) => isStubbed(ec2));
    const looks = await Promise.allSettled(searches.map(([ec2, tokens]) => lookOn(part, ec2, tokens)));
    searches = searches.filter((_, i) => looks[i]?.status === 'fulfilled');
    if (hasStub || !searches.some(([ec2]) => ec2 === wait.ec2)) return undefined;
    // The caller of a duplicate will terminate its instances, which fails until all of them show.
    return (earlier() ? shown()?.Instances.length === wait.ids.length : isLast) ? undefined : AGAIN;
  };
  const pauseMs = (): number => Math.min(briefPauseMs(), earlier() ? Infinity : Math.max(0, watchUntil - now()));
  await withPart(wait.call, wait.call.grace.ms, (part) => poll(part, () => look(part), { pauseMs })).catch(() => {});

  const first = earlier();
  await launches.reportAllBut(own(), first ?? own());
  wait.update(own().Instances.filter(isDead));
  if (!first) return wait.throwIfDead();
  const message = `Another call with this key launched ${listOf(idsOf(first.Instances))} first, so terminate this call's instances. A repeat gives that launch.`;
  throw wait.error('duplicate', message);
}
