import type { SimulatorOptions } from 'aws-settle/testing';
import type { Result } from './measure.js';

export interface Scenario {
  name: string;
  launches: number;
  /** One world for each run. */
  worlds: SimulatorOptions[];
  clients?: number;
  mistyped?: boolean;
  /** The peers would take minutes of real time. */
  alone?: boolean;
  /** Times are counted from when AWS is ready, not from the call. */
  afterReady?: boolean;
  charted?: boolean;
  /** What aws-settle must reach, besides ending every launch rightly. */
  target?: (result: Result) => boolean;
}

const seeds = (count: number, world: SimulatorOptions) =>
  Array.from({ length: count }, (_, seed) => ({ seed, ...world }));
const spread = (count: number, fromMs: number, toMs: number) =>
  Array.from({ length: count }, (_, seed) => ({
    seed,
    propagationMs: fromMs + ((seed + 0.5) / count) * (toMs - fromMs),
  }));

export const scenarios: Scenario[] = [
  {
    name: 'Nothing wrong',
    launches: 1,
    worlds: seeds(1, { propagationMs: 0 }),
    target: ({ seconds, requests, iamRequests }) => seconds <= 0.1 && requests === 1 && iamRequests === 0,
  },
  {
    name: 'One launch, delay 5 to 10 s: wait after AWS is ready',
    charted: true,
    launches: 1,
    worlds: spread(200, 5000, 10_000),
    afterReady: true,
    target: ({ seconds, requests }) => seconds <= 0.6 && requests <= 12,
  },
  {
    name: '20 at once, delay 8 s (floor 15.5 s)',
    charted: true,
    launches: 20,
    worlds: seeds(10, { propagationMs: 8000 }),
    target: ({ worst }) => worst.seconds <= 19 && worst.requests <= 75,
  },
  {
    name: '300 at once, delay 10 s (floor 157.5 s)',
    charted: true,
    launches: 300,
    worlds: seeds(3, { propagationMs: 10_000 }),
    target: ({ worst }) => worst.seconds <= 1.1 * 157.5 && worst.requests <= 400,
  },
  {
    name: '3,000 at once, delay 10 s (floor 1,507.5 s)',
    launches: 3000,
    worlds: seeds(1, { propagationMs: 10_000 }),
    alone: true,
    target: ({ worst }) => worst.seconds <= 1.1 * 1507.5 && worst.requests <= 4000,
  },
  {
    name: '300 at once, delay 10 s, limit 20 + 10 a second (floor 38 s)',
    launches: 300,
    worlds: seeds(3, { propagationMs: 10_000, launchLimit: { burst: 20, perSecond: 10 } }),
    target: ({ worst }) => worst.seconds <= 1.1 * 38 && worst.requests <= 500,
  },
  {
    name: '300 at once, no delay, no throttle',
    launches: 300,
    worlds: seeds(1, { propagationMs: 0, launchLimit: undefined }),
    target: ({ worst }) => worst.seconds <= 1 && worst.requests === 300,
  },
  {
    name: '300 at once, mistyped profile: until all have failed',
    launches: 300,
    worlds: seeds(3, {}),
    mistyped: true,
    target: ({ worst }) => worst.seconds <= 20 && worst.requests <= 60,
  },
  {
    name: 'One launch, delay 1 to 60 s: wait after AWS is ready',
    launches: 1,
    worlds: spread(60, 1000, 60_000),
    afterReady: true,
  },
  {
    name: '20 at once, delay 8 s, stale replicas for 20 s more',
    launches: 20,
    worlds: seeds(5, { propagationMs: 8000, staleMs: 20_000 }),
  },
  {
    name: '100 at once, delay 8 s, 2 s a request (floor 56.5 s)',
    launches: 100,
    worlds: seeds(3, { propagationMs: 8000, latencyMs: 2000 }),
  },
  {
    name: '100 at once from 4 clients, delay 8 s (floor 55.5 s)',
    launches: 100,
    clients: 4,
    worlds: seeds(3, { propagationMs: 8000 }),
    target: ({ worst }) => worst.seconds <= 1.08 * 55.5 && worst.requests <= 400,
  },
  // The same under other limits and delays, so that the pacing is not tuned to the rows above.
  ...[
    { launches: 100, delay: 3, burst: 5, perSecond: 10 },
    { launches: 150, delay: 30, burst: 50, perSecond: 2 },
    { launches: 50, delay: 5, burst: 2, perSecond: 0.5 },
    { launches: 200, delay: 20, burst: 10, perSecond: 5, clients: 8 },
  ].map(({ launches, delay, burst, perSecond, clients }): Scenario => {
    const floor = delay + (launches - burst) / perSecond;
    const from = clients ? ` from ${clients} clients` : '';
    return {
      name: `${launches} at once${from}, delay ${delay} s, limit ${burst} + ${perSecond} a second (floor ${floor} s)`,
      launches,
      clients,
      worlds: seeds(2, { propagationMs: delay * 1000, launchLimit: { burst, perSecond } }),
      target: ({ worst }) => worst.seconds <= 1.1 * floor + 5,
    };
  }),
];
