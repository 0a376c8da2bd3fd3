// Several deployments of one group: no call starts two refreshes, and none says anything untrue about its own.
import { isSettleError, startInstanceRefresh } from 'aws-settle';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { atVersion, refreshesOf, refreshWorld, WEB } from '../support/groups.js';
import { behind, CORRECTS_SKEW, ec2Error, HTML, networkError, reply, skewed } from '../support/proxy.js';
import { seededRandom } from '../support/random.js';
import { plugged, success, useVirtualTime } from '../support/world.js';
import { holds, ON_SEEDS, upTo } from './seeds.js';

useVirtualTime();

const scenario = fc.record({
  seed: fc.nat(),
  latencyMs: fc.constantFrom(20, 100, 2000),
  // A refresh of an empty group has ended after two seconds.
  MinSize: fc.constantFrom(0, 1, 2),
  skewMs: fc.constantFrom(0, 270_000, -270_000),
  callers: fc.array(
    fc.record({
      startMs: fc.oneof(upTo(500), upTo(40_000)),
      version: fc.constantFrom('2', '3'),
      ifExists: fc.constantFrom('throw', 'adopt'),
      until: fc.constantFrom('launched', 'running'),
      timeoutMs: fc.oneof(fc.constant(undefined), upTo(30_000)),
      isPlugged: fc.boolean(),
      faults: fc.array(fc.constantFrom('none', 'lost', 'dropped', 'hung', 'page', 'throttled', 'denied'), {
        maxLength: 4,
      }),
    }),
    { minLength: 1, maxLength: 3 },
  ),
});

test('under any mix of faults, a call starts one refresh at most, and tells the truth about it', ON_SEEDS, async () => {
  const property = fc.asyncProperty(scenario, async ({ seed, latencyMs, MinSize, skewMs, callers }) => {
    Math.random = seededRandom(seed);
    const w = await refreshWorld({ MinSize }, { seed, latencyMs });
    const calls = callers.map(async ({ startMs, version, isPlugged, faults, ...options }) => {
      const [left, started] = [[...faults], [] as string[]];
      const { autoScaling } = behind(
        w,
        async ({ action, forward }) => {
          const fault = left.shift();
          if (fault === 'dropped') throw networkError('ECONNRESET');
          if (fault === 'throttled') return reply(429, '');
          if (fault === 'denied') return ec2Error(403, 'AccessDenied');
          const answer = await forward();
          if (action === 'StartInstanceRefresh')
            started.push(...(String(answer.response.body).match(/refresh-\w+/) ?? []));
          if (fault === 'lost') throw networkError('ECONNRESET');
          if (fault === 'hung') await new Promise(() => {});
          return fault === 'page' ? reply(200, HTML) : skewed(answer, skewMs);
        },
        CORRECTS_SKEW,
      );
      await new Promise((resolve) => setTimeout(resolve, startMs));
      const client = isPlugged ? plugged(autoScaling, { expect: ['busy'] }) : autoScaling;
      const [end] = await Promise.allSettled([
        startInstanceRefresh(client, { ...WEB, DesiredConfiguration: atVersion(version) }, options),
      ]);
      return { end, started, version };
    });
    const ends = await success(Promise.all(calls));
    await vi.advanceTimersByTimeAsync(5000);
    const refreshes = await refreshesOf(w);

    for (const { end, started, version } of ends) {
      expect(started.length).toBeLessThanOrEqual(1);
      const error = end.status === 'rejected' ? end.reason : undefined;
      const { InstanceRefreshId } = end['value'] ?? error.output ?? {};
      const claimed = refreshes.find((one) => one.InstanceRefreshId === InstanceRefreshId);
      if (!error || error.name === 'WaitError')
        expect(claimed?.DesiredConfiguration?.LaunchTemplate?.Version).toBe(version);
      else if (!isSettleError(error) || error.created === 'no') expect(started).toEqual([]);
    }
  });
  await holds(property, 0.5);
});
