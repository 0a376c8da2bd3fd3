import type { EC2Client } from '@aws-sdk/client-ec2';
import type { Call } from '../../core/call.js';
import { regionOf } from '../../sdk/client.js';
import { groupBy } from '../../util/group-by.js';
import { listOf } from '../../util/text.js';
import { idsOf, isDead } from '../instances/state.js';
import { type FoundLaunch, isLive, joined, launchKey } from '../launch/find.js';
import { possibleTokens, tokensOfKey } from '../launch/token.js';
import type { Candidate } from './read.js';

export const ownTokensOf = ({ input: { ClientToken } }: Candidate): string[] =>
  ClientToken ? [...possibleTokens(ClientToken).keys()] : [];

/** The launches under one call's key, as all its looks, on all its clients, have shown them. */
export class KeyLaunches {
  /** By precedence. */
  all: FoundLaunch[] = [];
  /** Each client, with the tokens under which a call with this key, or with these candidates' own tokens, can have launched. */
  readonly searches: [ec2: EC2Client, tokens: string[]][];
  readonly #shownBy = new Map<string, Set<EC2Client>>();
  readonly #reported = new Set<string>();

  constructor(
    readonly call: Call,
    candidates: Candidate[],
  ) {
    const key = call.options.idempotencyKey;
    this.searches = [...groupBy(candidates, ({ client }) => client)].map(([ec2, its]) => [
      ec2,
      [...its.flatMap(ownTokensOf), ...(key ? tokensOfKey(key) : [])],
    ]);
  }

  add(ec2: EC2Client, found: FoundLaunch[]): void {
    this.all = joined([...this.all, ...found]);
    for (const launch of found) this.#shownBy.set(launchKey(launch), new Set([...this.clientsOf(launch), ec2]));
  }

  /** Two clients of one region both show a launch. */
  clientsOf(launch: FoundLaunch): EC2Client[] {
    return [...(this.#shownBy.get(launchKey(launch)) ?? [])];
  }

  /** Emits `surplus`, once, for each live launch other than these. */
  async reportAllBut(...known: FoundLaunch[]): Promise<void> {
    for (const launch of known) this.#reported.add(launchKey(launch));
    for (const launch of this.all.filter((one) => isLive(one) && !this.#reported.has(launchKey(one)))) {
      this.#reported.add(launchKey(launch));
      const instanceIds = idsOf(launch.Instances.filter((instance) => !isDead(instance)));
      const region = await regionOf(this.clientsOf(launch)[0] as EC2Client, this.call.signal);
      const message = `Another call with this key launched ${listOf(instanceIds)} too, after the key's first launch. That call may be using them, if its own check was cut short.`;
      this.call.emit({ type: 'surplus', instanceIds, region }, message);
    }
  }
}
