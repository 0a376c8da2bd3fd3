import { AutoScalingClient } from '@aws-sdk/client-auto-scaling';
import { EC2Client, type RunInstancesCommandInput, type TagSpecification } from '@aws-sdk/client-ec2';
import { IAMClient } from '@aws-sdk/client-iam';
import { getSettlePlugin, type SettleEvent } from 'aws-settle';
import { createSimulator, type SimulatorOptions } from 'aws-settle/testing';
import { afterEach, beforeAll, beforeEach, expect, vi } from 'vitest';
import { sendFirstRequest } from './first-request.js';
import { seededRandom } from './random.js';

/** Puts each test of a file on fake timers and seeded jitter, and fails it if it leaves a timer behind. */
export function useVirtualTime() {
  const { random } = Math;
  beforeAll(sendFirstRequest);
  beforeEach(() => {
    vi.useFakeTimers({ now: new Date('2026-01-01') });
    Math.random = seededRandom(1);
  });
  afterEach(() => {
    const timers = vi.getTimerCount();
    Math.random = random;
    vi.useRealTimers();
    expect(timers, 'timers left behind').toBe(0);
  });
}

/** A simulated account, and real clients for it. */
export function world(options: SimulatorOptions = {}) {
  const aws = createSimulator(options);
  const events: SettleEvent[] = [];
  return {
    aws,
    ec2: new EC2Client(aws.clientConfig),
    iam: new IAMClient(aws.clientConfig),
    autoScaling: new AutoScalingClient(aws.clientConfig),
    events,
    onEvent: (event: SettleEvent) => events.push(event),
    sent: (action: string) => aws.requests.filter((request) => request.action === action),
    /** The requests so far, as `action` or `action: outcome`, with repeats in a row shown once. */
    story: () =>
      aws.requests
        .map(({ action, outcome }) => (outcome === 'ok' ? action : `${action}: ${outcome}`))
        .filter((line, i, lines) => line !== lines[i - 1]),
  };
}
export type World = ReturnType<typeof world>;

/** Lets virtual time pass until the promise settles. */
export async function outcome<T>(promise: Promise<T>) {
  const startedAt = Date.now();
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- tests read whatever was thrown
  let end: { ok: boolean; value?: T; error?: any; ms: number } | undefined;
  promise.then(
    (value) => (end = { ok: true, value, ms: Date.now() - startedAt }),
    (error) => (end = { ok: false, error, ms: Date.now() - startedAt }),
  );
  for (const giveUpAt = vi.getRealSystemTime() + 60_000; vi.getRealSystemTime() < giveUpAt;) {
    await vi.advanceTimersByTimeAsync(0);
    if (end) return end;
    await vi.advanceTimersToNextTimerAsync();
  }
  throw new Error('The call never ended.');
}

export async function success<T>(promise: Promise<T>) {
  const { ok, value, error } = await outcome(promise);
  if (!ok) throw error;
  return value as T;
}

export async function failure(promise: Promise<unknown>) {
  const { ok, error, ms } = await outcome(promise);
  if (ok) throw new Error('The call resolved.');
  return { error, ms };
}

/** A Lambda's context, with this much time left. */
export function contextWith(leftMs: number) {
  const endsAt = Date.now() + leftMs;
  return { getRemainingTimeInMillis: () => endsAt - Date.now() };
}

export const many = <T>(count: number, call: (i: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, i) => call(i)));

export function plugged<Client extends { middlewareStack }>(client: Client, options = {}) {
  client.middlewareStack.use(getSettlePlugin(options));
  return client;
}

export const plain = { ImageId: 'ami-12345678', InstanceType: 't3.micro', MinCount: 1, MaxCount: 1 } as const;
export const withProfile = (Name = 'web'): RunInstancesCommandInput => ({ ...plain, IamInstanceProfile: { Name } });

/** Tags each type with `Role: <type>`. */
export const specifications = (...types: string[]) =>
  types.map((ResourceType) => ({ ResourceType, Tags: [{ Key: 'Role', Value: ResourceType }] })) as TagSpecification[];

export const EVERY_TYPE = ['instance', 'volume', 'network-interface'];
export const tagged = { ...plain, TagSpecifications: specifications(...EVERY_TYPE) };

/** The resources of all instances that lack the tag which `specifications` gives their type. */
export function untagged({ aws }: Pick<World, 'aws'>, types = EVERY_TYPE) {
  return aws.instances().flatMap((instance) => {
    const ids: Record<string, (string | undefined)[] | undefined> = {
      instance: [instance.InstanceId],
      volume: instance.BlockDeviceMappings?.map(({ Ebs }) => Ebs?.VolumeId),
      'network-interface': instance.NetworkInterfaces?.map(({ NetworkInterfaceId }) => NetworkInterfaceId),
      'spot-instances-request': [instance.SpotInstanceRequestId],
    };
    return types.flatMap((type) => (ids[type] ?? []).filter((id) => aws.tagsOf(id).Role !== type));
  });
}

export const refusal = (code: string, message: string, status?: number) => ({ code, message, status });
export const PROFILE_MESSAGE =
  'Value (web) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name';
export const PROFILE_REFUSAL = refusal('InvalidParameterValue', PROFILE_MESSAGE);
