// Several callers of launchFirstAvailable under one key. Each terminates what it is told is a duplicate or surplus.
import { TerminateInstancesCommand } from '@aws-sdk/client-ec2';
import { launchFirstAvailable } from 'aws-settle';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { behind, ec2Error, networkError, type Passing, showingLate } from '../support/proxy.js';
import { seededRandom } from '../support/random.js';
import { success, tagged, useVirtualTime, world } from '../support/world.js';
import { WRAPPERS } from '../support/wrapped.js';
import { holds, ON_SEEDS, upTo } from './seeds.js';

useVirtualTime();

const idsOf = (instances) => instances.map(({ InstanceId }) => InstanceId).sort();

const scenario = fc.record({
  account: fc.record({
    seed: fc.nat(),
    idDelayMs: fc.oneof(fc.constant(500), upTo(6000)),
    latencyMs: fc.constantFrom(20, 100, 500),
    tagsAtLaunch: fc.constantFrom('accepted', 'accepted', 'refused'),
  }),
  size: fc.constantFrom(1, 2, 3),
  fullChance: fc.constantFrom(0.3, 0.6),
  lossChance: fc.constantFrom(0, 0, 0.3),
  callers: fc.array(
    fc.record({
      startMs: fc.oneof(upTo(900), upTo(8000)),
      wrapper: fc.constantFrom(undefined, ...Object.keys(WRAPPERS)),
    }),
    { minLength: 2, maxLength: 4 },
  ),
});

test('of the launches under one key, one stays alive, and every caller who resolves holds it', ON_SEEDS, async () => {
  const seen = new Set<string>();
  const race = fc.asyncProperty(scenario, async ({ account, size, fullChance, lossChance, callers }) => {
    Math.random = seededRandom(account.seed);
    const w = world(account as never);
    // Instances show within a second of each other.
    const delays: Record<string, number> = {};
    const late = showingLate(w, ({ InstanceId }) => (delays[InstanceId] ??= account.idDelayMs + Math.random() * 950));
    async function interfere(request: Passing) {
      if (request.action !== 'RunInstances') return late(request);
      // EC2 gives the instances of a token that has launched, even where there is no room for more.
      const isKnown = w.aws.instances().some((one) => one.ClientToken === request.parameters.get('ClientToken'));
      const isFull = !isKnown && request.parameters.get('SubnetId') !== 'subnet-c' && Math.random() < fullChance;
      if (isFull) return ec2Error(500, 'InsufficientInstanceCapacity');
      if (Math.random() >= lossChance) return undefined;
      await request.forward();
      throw networkError('ECONNRESET');
    }
    const terminate = (InstanceIds: string[]) => w.ec2.send(new TerminateInstancesCommand({ InstanceIds }));

    async function deploy({ startMs, wrapper }: (typeof callers)[number]) {
      const { ec2, config } = behind(w, interfere);
      const client = wrapper ? WRAPPERS[wrapper](config) : ec2;
      const input = { ...tagged, MinCount: size, MaxCount: size };
      const candidates = [...'abc'].map((letter) => ({ client, input: { ...input, SubnetId: `subnet-${letter}` } }));
      const terminations: Promise<unknown>[] = [];
      const onEvent = (event) => {
        seen.add(event.type);
        if (event.type === 'surplus') terminations.push(terminate(event.instanceIds));
      };
      await new Promise((resolve) => setTimeout(resolve, startMs));
      for (let tries = 1; ; tries++) {
        try {
          const { Instances } = await launchFirstAvailable(candidates, { idempotencyKey: 'k', onEvent });
          await Promise.all(terminations);
          return idsOf(Instances);
        } catch (error) {
          seen.add(error.reason ?? error.name);
          if (error.reason === 'duplicate') await terminate(error.instanceIds);
          if (tries === 5) throw error;
        }
      }
    }
    const held = await success(Promise.all(callers.map(deploy)));
    await vi.advanceTimersByTimeAsync(10_000);
    const alive = idsOf(w.aws.instances().filter(({ State }) => State?.Name !== 'terminated'));
    expect(alive).toHaveLength(size);
    expect(held).toEqual(callers.map(() => alive));
  });
  await holds(race, 0.6);
  if (!process.env.SOAK_FIRST) expect([...seen]).toEqual(expect.arrayContaining(['duplicate', 'surplus']));
});
