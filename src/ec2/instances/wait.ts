import type { EC2Client, Instance } from '@aws-sdk/client-ec2';
import type { Call, TimeUp } from '../../core/call.js';
import { endedBy } from '../../core/limit.js';
import { AGAIN, briefPauseMs, type Grace, type Look, poll } from '../../core/poll.js';
import { Shared } from '../../pacing/share.js';
import type { Limit } from '../../sdk/outcome.js';
import { now } from '../../util/clock.js';
import { listOf, relay } from '../../util/text.js';
import { describeVisible } from './describe.js';
import { InstanceStateError } from './error.js';
import { idsOf, isDead, reasonOf } from './state.js';

/** Each state that can be waited for, and the one before it. */
const BEFORE = { running: 'pending', stopped: 'stopping', terminated: 'shutting-down' };
type TargetState = keyof typeof BEFORE;

const waits = new Shared<undefined>();

/** A single wait pauses this long, and still ends under 2 s late. Parallel waits pause less, so that they miss no shared request. */
const LONE_PAUSE_MS = 1600;
/** An instance that cannot start usually dies in its first moments. */
const EARLY_MS = 4000;

/** A wait on some instances, with what it has seen of them. */
export class InstanceWait {
  readonly #seen = new Map<string | undefined, Instance>();

  constructor(
    readonly call: Call,
    readonly ec2: EC2Client,
    readonly ids: string[],
    launched: Instance[] = [],
  ) {
    this.update(launched);
  }

  update(described: Instance[]): void {
    for (const instance of described) this.#seen.set(instance.InstanceId, instance);
  }

  /** Those that have shown, as last described, in the order of `ids`. */
  instances(): Instance[] {
    return this.ids.flatMap((id) => this.#seen.get(id) ?? []);
  }

  #stateOf(id: string | undefined): string | undefined {
    return this.#seen.get(id)?.State?.Name;
  }

  error(reason: InstanceStateError['reason'], message: string, cause?: unknown): InstanceStateError {
    const whole = `${message} This call's instances are ${listOf(this.ids)}.`;
    return new InstanceStateError(whole, reason, [...this.ids], this.instances(), cause);
  }

  throwIfDead(dead = this.instances().filter(isDead), limit?: Limit): void {
    const [first] = dead;
    if (first)
      throw endedBy(
        limit,
        this.error('died', `${listOf(idsOf(dead))} is ${first.State?.Name}: ${relay(reasonOf(first))}`),
      );
  }

  /** Describes the instances. Once one is in `state`, a replica that shows the state before does not take that back. */
  async look(state: TargetState, alone = false): Promise<Instance[]> {
    const visible = await describeVisible(this.call, this.ec2, [...new Set(this.ids)], alone);
    for (const instance of visible) {
      const isStale = this.#stateOf(instance.InstanceId) === state && instance.State?.Name === BEFORE[state];
      if (!isStale) this.#seen.set(instance.InstanceId, instance);
    }
    if (state !== 'terminated') this.throwIfDead();
    return visible;
  }

  /** Waits until all are in `state`. It gives the ids that stayed unknown for `graceMs`, if that ended the wait. */
  reach(state: TargetState, graceMs: number, timedOut?: (timeUp: TimeUp) => Error | undefined): Promise<string[]> {
    const startedAt = now();
    const behind = (): string[] => this.ids.filter((id) => this.#stateOf(id) !== state);
    const states = (): string[] => behind().map((id) => `${id} is ${this.#stateOf(id) ?? 'not found'}`);
    this.call.describeWait(`${listOf(this.ids)} to be ${state}`, () => `${listOf(states())}.`);
    this.call.startWait(this.ec2);

    const { calls } = waits.join(this.call, this.ec2, '', () => undefined);
    let shown = new Set<string>();
    const isStopped = (id?: string): boolean => Boolean(this.#stateOf(id)?.startsWith('stop'));

    const lookOnce = async (grace: Grace): Promise<Look<string[]>> => {
      const isOverdue = (id: string): boolean => !shown.has(id) && grace.isOver(graceMs, id);
      const alone = behind().some(isOverdue);
      for (const id of this.ids) if (!isStopped(id)) grace.renew(`${id} stopped`);
      shown = new Set(idsOf(await this.look(state, alone)));
      for (const id of shown) grace.renew(id);
      // Just after StartInstances, "stopped" may be stale. If it stays so, the start has failed.
      const staysStopped = ({ InstanceId: id }: Instance): boolean =>
        isStopped(id) && grace.isOver(this.call.grace.ms, `${id} stopped`);
      if (state === 'running') this.throwIfDead(this.instances().filter(staysStopped), 'notFoundGraceMs');

      const left = behind();
      const unknown = alone ? left.filter(isOverdue) : [];
      if (state !== 'terminated') return left.length === 0 || unknown.length > 0 ? unknown : AGAIN;
      // EC2 forgets a terminated instance within about an hour.
      for (const id of unknown) this.#seen.set(id, { InstanceId: id, State: { Code: 48, Name: 'terminated' } });
      return left.length === unknown.length ? [] : AGAIN;
    };
    const isSteady = (): boolean =>
      calls.size === 1 && now() - startedAt > EARLY_MS && behind().every((id) => shown.has(id));
    return poll(this.call, lookOnce, { pauseMs: () => (isSteady() ? LONE_PAUSE_MS : briefPauseMs()), timedOut });
  }
}
