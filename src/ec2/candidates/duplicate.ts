import type { EC2Client } from '@aws-sdk/client-ec2';
import { type Call, withPart } from '../../core/call.js';
import { orThrow } from '../../core/lookup.js';
import { AGAIN, poll } from '../../core/poll.js';
import { isStubbed } from '../../sdk/client.js';
import { now } from '../../util/clock.js';
import { listOf } from '../../util/text.js';
import { idsOf } from '../instances/state.js';
import type { InstanceWait } from '../instances/wait.js';
import { byPrecedence, type FoundLaunch, launchesUnder, SAME_SECOND_MS } from '../launch/find.js';

/**
 * No token ties candidates together, so a repeat that came before the first call's instances showed may have launched
 * again. Once its own instances show, an earlier launch must have shown too. If the look fails, the launch stands.
 */
export async function assertFirst(wait: InstanceWait, clients: [EC2Client, string[]][]): Promise<void> {
  const isOwn = ({ Instances }: FoundLaunch): boolean => idsOf(Instances).some((id) => wait.ids.includes(id));
  let own = { Instances: wait.instances() } as FoundLaunch;
  let [earlier, shownAt]: [FoundLaunch | undefined, number] = [undefined, Infinity];

  const lookOn = async (part: Call, ec2: EC2Client, tokens: string[]): Promise<void> => {
    const launches = orThrow(await launchesUnder(part, ec2, tokens));
    const shown = launches.find(isOwn);
    if (shown) [own, shownAt] = [shown, Math.min(shownAt, now())];
    earlier ??= launches.find((one) => !isOwn(one) && byPrecedence(one, own) < 0);
  };
  await withPart(wait.call, wait.call.grace.ms, (part) =>
    poll(part, async () => {
      const isLast = now() - shownAt >= SAME_SECOND_MS || clients.some(([ec2]) => isStubbed(ec2));
      const looks = await Promise.allSettled(clients.map(([ec2, tokens]) => lookOn(part, ec2, tokens)));
      clients = clients.filter((_, i) => looks[i]?.status === 'fulfilled');
      return earlier || isLast || !clients.some(([ec2]) => ec2 === wait.ec2) ? undefined : AGAIN;
    }),
  ).catch(() => {});

  const first = idsOf((earlier as FoundLaunch | undefined)?.Instances);
  if (first.length === 0) return;
  const message = `Another call with this key launched ${listOf(first)} first, so terminate this call's instances. A repeat gives that launch.`;
  throw wait.error('duplicate', message);
}
