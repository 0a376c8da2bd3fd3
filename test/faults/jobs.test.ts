// Nothing runs twice: a call starts its job at most once, and never once it has been told that the job is running.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { seededRandom } from '../support/random.js';
import { services } from '../support/services.js';
import { PROFILE_REFUSAL, refusal, success, useVirtualTime } from '../support/world.js';
import { holds, ON_SEEDS, upTo } from './seeds.js';

useVirtualTime();

const JOBS = [
  [
    'AutoScaling.StartInstanceRefresh',
    { AutoScalingGroupName: 'web' },
    refusal(
      'InstanceRefreshInProgress',
      'An Instance Refresh is already in progress and blocks the execution of this Instance Refresh.',
    ),
  ],
  [
    'SQS.PurgeQueue',
    { QueueUrl: 'https://sqs.us-east-1.amazonaws.com/1/q' },
    refusal('AWS.SimpleQueueService.PurgeQueueInProgress', '', 403),
  ],
] as const;
const REFUSALS = { throttled: refusal('Throttling', 'Rate exceeded'), profile: PROFILE_REFUSAL };

const scenario = fc.record({
  seed: fc.nat(),
  job: fc.constantFrom(...JOBS),
  lastsMs: fc.constantFrom(30_000, 55_000, 100_000),
  // What happens to each call's requests in turn, and for how long.
  calls: fc.array(
    fc.record({
      afterMs: upTo(40_000),
      faults: fc.array(
        fc.tuple(fc.constantFrom('lost', 'hung', 'throttled', 'profile'), fc.constantFrom(0, 0, 100_000)),
        { maxLength: 3 },
      ),
    }),
    { minLength: 1, maxLength: 3 },
  ),
  expect: fc.subarray(['new-role', 'not-found', 'busy', 'in-use', 'throttled'] as const),
});

test('under any mix of faults, a call starts its job at most once', ON_SEEDS, async () => {
  const property = fc.asyncProperty(
    scenario,
    async ({ seed, job: [name, input, running], lastsMs, calls, expect: expected }) => {
      Math.random = seededRandom(seed);
      const aws = services({ expect: expected });
      let endsAt = 0;
      const ends = calls.map(async ({ afterMs, faults }) => {
        await new Promise((resolve) => setTimeout(resolve, afterMs));
        const left = [...faults];
        let [fault, lastsUntil, started, wasTold] = ['', 0, 0, false];
        const answer = () => {
          if (Date.now() >= lastsUntil) {
            const [next = '', ms = 0] = left.shift() ?? [];
            [fault, lastsUntil] = [next, Date.now() + (next in REFUSALS ? ms : 0)];
          }
          if (fault in REFUSALS) return REFUSALS[fault];
          const isRunning = Date.now() < endsAt;
          if (!isRunning)
            [endsAt, started] = [Date.now() + lastsMs, started + 1 + Number(wasTold && !expected.includes('busy'))];
          // Only the calls around a launch give up on a silent request.
          if (fault) return fault === 'hung' && name.startsWith('AutoScaling') ? 'hung' : 'lost';
          wasTold ||= isRunning;
          return isRunning && running;
        };
        await aws.send(name, input, answer).sent.catch(() => {});
        expect(started).toBeLessThanOrEqual(1);
      });
      await success(Promise.all(ends));
    },
  );
  await holds(property);
});
