// A block's limits hold for all that started inside it, even when another branch has failed.
import { RunInstancesCommand } from '@aws-sdk/client-ec2';
import { runInstances, waitFor, withSettleOptions } from 'aws-settle';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { seededRandom } from '../support/random.js';
import { contextWith, plugged, success, useVirtualTime, withProfile, world } from '../support/world.js';
import { holds, ON_SEEDS, upTo } from './seeds.js';

useVirtualTime();

const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
const CALLS = {
  function: (ec2) => runInstances(ec2, withProfile()),
  plugin: (ec2) => ec2.send(new RunInstancesCommand(withProfile())),
  // Its check leaves a launch running.
  wait: (ec2) =>
    waitFor(({ signal }) =>
      Promise.all([runInstances(ec2, withProfile(), { signal }), pause(300).then(() => Promise.reject(new Error()))]),
    ),
};

const scenario = fc.record({
  seed: fc.nat(),
  via: fc.constantFrom('signal', 'lambdaContext', 'timeoutMs'),
  limitMs: upTo(8000),
  failsAtMs: upTo(10_000),
  propagationMs: upTo(20_000),
  branches: fc.array(
    fc.record({ call: fc.constantFrom(...Object.keys(CALLS)), afterMs: upTo(12_000), isNested: fc.boolean() }),
    { minLength: 1, maxLength: 3 },
  ),
});

test('no request leaves after the limit of a block whose work has rejected', ON_SEEDS, async () => {
  const property = fc.asyncProperty(scenario, async ({ seed, via, limitMs, failsAtMs, propagationMs, branches }) => {
    Math.random = seededRandom(seed);
    const { aws, ec2 } = world({ profiles: ['web'], propagationMs });
    plugged(ec2);
    const controller = new AbortController();
    setTimeout(() => controller.abort(), limitMs);
    const limit = { signal: controller.signal, lambdaContext: contextWith(limitMs), timeoutMs: limitMs }[via];
    const running: Promise<unknown>[] = [];
    const work = () => {
      for (const { call, afterMs, isNested } of branches) {
        // A block's timeoutMs lets a first request through the plugin go.
        const start = () =>
          pause(afterMs).then(() => CALLS[via === 'timeoutMs' && call === 'plugin' ? 'function' : call](ec2));
        running.push(isNested ? withSettleOptions({ timeoutMs: 60_000 }, start) : start());
      }
      return Promise.all([...running, pause(failsAtMs).then(() => Promise.reject(new Error('A branch failed.')))]);
    };
    await success(withSettleOptions({ [via]: limit }, work).catch(() => Promise.allSettled(running)));
    await vi.advanceTimersByTimeAsync(30_000);
    expect(aws.requests.filter(({ atMs }) => atMs > limitMs)).toEqual([]);
  });
  await holds(property, 0.5);
});
