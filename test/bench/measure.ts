import { EC2Client } from '@aws-sdk/client-ec2';
import { IAMClient } from '@aws-sdk/client-iam';
import { install } from '@sinonjs/fake-timers';
import { createSimulator, type Simulator, type SimulatorOptions } from 'aws-settle/testing';
import { seededRandom } from '../support/random.js';
import type { Contender } from './contenders.js';
import type { Scenario } from './scenarios.js';

export interface Result {
  /** Means over the runs. Seconds are those of the runs in which every launch ended rightly. */
  seconds: number;
  requests: number;
  iamRequests: number;
  failedShare: number;
  stopped: boolean;
  worst: { seconds: number; requests: number };
}

/** A run is stopped here, to keep the benchmark short. */
export const REQUEST_CAP = 15_000;

export const launchInput = (Name: string) => ({
  ImageId: 'ami-12345678',
  MinCount: 1,
  MaxCount: 1,
  IamInstanceProfile: { Name },
});

/** Signatures take no simulated time, and much real time. */
const UNSIGNED = { signer: { sign: async <Request>(request: Request) => request } };

/** Runs `work` on a new simulator in virtual time. It gives nothing if the run is stopped at `cap` requests. */
export async function simulate<T>(
  world: SimulatorOptions,
  work: (aws: Simulator, config: Simulator['clientConfig']) => Promise<T>,
  cap = Infinity,
) {
  const clock = install({ toFake: ['setTimeout', 'clearTimeout', 'Date', 'performance'] });
  Math.random = seededRandom(world.seed ?? 0);
  try {
    const aws = createSimulator({
      profiles: ['web'],
      latencyMs: 100,
      launchLimit: { burst: 5, perSecond: 2 },
      ...world,
    });
    let ended = false;
    const result = work(aws, { ...aws.clientConfig, ...UNSIGNED }).finally(() => (ended = true));
    result.catch(() => {});
    while (!ended && aws.requests.length < cap) await clock.tickAsync(1000);
    return ended ? await result : undefined;
  } finally {
    clock.uninstall();
  }
}

/** One run of a scenario. `atPeak` is called when every launch is waiting. */
export async function runOnce(
  scenario: Omit<Scenario, 'name' | 'worlds'>,
  world: SimulatorOptions,
  contender: Contender,
  atPeak?: () => void,
) {
  const run = async (aws: Simulator, config: Simulator['clientConfig']) => {
    const launchers = Array.from({ length: scenario.clients ?? 1 }, () =>
      contender(new EC2Client(config), new IAMClient(config)),
    );
    if (atPeak) setTimeout(atPeak, 5000);
    const ends = await Promise.allSettled(
      Array.from({ length: scenario.launches }, (_, i) =>
        launchers[i % launchers.length](launchInput(scenario.mistyped ? 'wbe' : 'web')),
      ),
    );
    // A mistyped launch ends rightly if it is told about its profile, and not about a throttle.
    const right = ends.filter((end) =>
      end.status === 'fulfilled'
        ? !scenario.mistyped
        : scenario.mistyped && /"wbe" does not exist|\(wbe\)/.test(end.reason.message),
    );
    const requests = aws.requests.filter(({ action }) => action === 'RunInstances').length;
    return {
      seconds: (Date.now() - (scenario.afterReady ? (world.propagationMs ?? 0) : 0)) / 1000,
      requests,
      iamRequests: aws.requests.length - requests,
      failedShare: 1 - right.length / scenario.launches,
    };
  };
  const stopped = { seconds: 0, requests: REQUEST_CAP, iamRequests: 0, failedShare: 1 };
  return (await simulate(world, run, scenario.alone ? Infinity : REQUEST_CAP)) ?? stopped;
}

export const mean = (values: number[]) => values.reduce((sum, value) => sum + value / values.length, 0);

export async function measure(scenario: Scenario, worlds: SimulatorOptions[], contender: Contender): Promise<Result> {
  const runs = [];
  for (const world of worlds) runs.push(await runOnce(scenario, world, contender));
  const times = runs.filter(({ failedShare }) => failedShare === 0).map(({ seconds }) => seconds);
  const requests = runs.map((run) => run.requests);
  return {
    seconds: mean(times),
    requests: mean(requests),
    iamRequests: mean(runs.map((run) => run.iamRequests)),
    failedShare: mean(runs.map((run) => run.failedShare)),
    stopped: requests.includes(REQUEST_CAP),
    worst: { seconds: Math.max(...times), requests: Math.max(...requests) },
  };
}
