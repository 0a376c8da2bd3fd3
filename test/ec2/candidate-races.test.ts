// launchFirstAvailable under a key, beside other callers and later changes.
import { EC2Client, TerminateInstancesCommand } from '@aws-sdk/client-ec2';
import { launchFirstAvailable, runInstances } from 'aws-settle/ec2';
import { describe, expect, test, vi } from 'vitest';
import { behind, ec2Error, showingLate } from '../support/proxy.js';
import { failure, outcome, plain, refusal, success, tagged, useVirtualTime, world } from '../support/world.js';

useVirtualTime();

const keyed = { idempotencyKey: 'k' };
const idsOf = (instances) => instances.map(({ InstanceId }) => InstanceId);
const inSubnets = (client, input: object = {}) =>
  [...'abc'].map((letter) => ({ client, input: { ...plain, ...input, SubnetId: `subnet-${letter}` } }));
const after = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
const terminate = (ec2, InstanceIds) => ec2.send(new TerminateInstancesCommand({ InstanceIds }));

/** A client that finds room only in one subnet. */
const withRoomIn = (w, letter: string, proxy?) =>
  behind(w, (request) =>
    (request.parameters.get('SubnetId')?.endsWith(letter) ?? true)
      ? proxy?.(request)
      : ec2Error(500, 'InsufficientInstanceCapacity'),
  ).ec2;

describe('two launches in one second', () => {
  test.each([1, 2, 3, 4, 5, 6])('end as one, whichever of their instances show first, seed %d', async (seed) => {
    const w = world({ seed, idDelayMs: 500 });
    const isLowest = ({ InstanceId, SubnetId }) =>
      InstanceId === idsOf(w.aws.instances().filter((one) => one.SubnetId === SubnetId)).sort()[0];
    const proxy = showingLate(w, (instance) => (isLowest(instance) ? 1100 : 500));
    const launch = (letter) => launchFirstAvailable(inSubnets(withRoomIn(w, letter, proxy), { MaxCount: 2 }), keyed);
    const ends = await success(Promise.allSettled([launch('a'), launch('b')]));
    expect(ends.map((end) => end['reason']?.reason ?? 'stands').sort()).toEqual(['duplicate', 'stands']);
  });

  test.each([1, 2, 3, 4, 5, 6])('end as one if the later shows a second more slowly, seed %d', async (seed) => {
    const w = world({ seed, idDelayMs: 900 });
    const proxy = showingLate(w, ({ SubnetId }) => (SubnetId === 'subnet-a' ? 900 : 1850));
    const launch = (letter) => launchFirstAvailable(inSubnets(withRoomIn(w, letter, proxy)), keyed);
    // The third caller comes when only the first launch shows.
    const calls = [launch('a'), after(700).then(() => launch('b')), after(1100).then(() => launch('c'))];
    const ends = await success(Promise.allSettled(calls));
    const held = ends.flatMap((end) => (end.status === 'fulfilled' ? idsOf(end.value.Instances) : []));
    expect([w.aws.instances().length, held.length, new Set(held).size]).toEqual([2, 2, 1]);
  });
});

describe('of two launches', () => {
  /** The second launch is made two seconds after the first, before that shows. */
  function race(firstOptions = {}, proxy?) {
    const w = world({ idDelayMs: 2500 });
    const launch = (letter, options = {}) =>
      launchFirstAvailable(inSubnets(withRoomIn(w, letter, proxy?.(w)), { MaxCount: 2 }), { ...keyed, ...options });
    const inSubnet = (letter) => idsOf(w.aws.instances().filter(({ SubnetId }) => SubnetId === `subnet-${letter}`));
    return { ...w, launch, inSubnet, first: launch('a', firstOptions), second: after(2000).then(() => launch('b')) };
  }

  test('the duplicate can be terminated as soon as it is named', async () => {
    const { ec2, first, second, inSubnet } = race();
    const named = second.catch(async ({ instanceIds }) => (await terminate(ec2, instanceIds)).TerminatingInstances);
    expect(idsOf((await success(Promise.all([first, named])))[1])).toEqual(inSubnet('b'));
  });

  test('the duplicate waits for the last of its instances', async () => {
    const proxy = (w) => showingLate(w, ({ InstanceId }) => (InstanceId === idsOf(w.aws.instances())[3] ? 6000 : 0));
    const { first, second } = race({}, proxy);
    const [{ error, ms }] = [await failure(second), await first];
    expect(error.reason).toBe('duplicate');
    expect(ms).toBeGreaterThan(8000);
  });

  test('the first caller, and any repeat, hears of the surplus until it is terminated', async () => {
    const events = [];
    const onEvent = (event) => event.type === 'surplus' && events.push(event);
    const w = world({ idDelayMs: 1500 });
    const launch = (letter, options = {}) =>
      launchFirstAvailable(inSubnets(withRoomIn(w, letter)), { ...keyed, ...options });
    // The second caller's look is cut short, so it resolves with its own launch.
    const second = after(1000).then(() => launch('b', { timeoutMs: 500 }));
    const [, { Instances }] = await success(Promise.all([launch('a', { onEvent }), second]));
    const surplus = { type: 'surplus', instanceIds: idsOf(Instances), region: 'us-east-1' };
    expect(events).toMatchObject([surplus]);
    expect(events[0].message).toContain('may be using them');

    await success(launch('a', { onEvent }));
    expect(events).toMatchObject([surplus, surplus]);
    await success(terminate(w.ec2, surplus.instanceIds).then(() => after(2000)));
    await success(launch('a', { onEvent }));
    expect(events).toHaveLength(2);
  });
});

test('a repeat gives its launch as the later of its two looks showed it', async () => {
  const { ec2 } = world({ idDelayMs: 0, volumeDelayMs: 0, bootMs: 1000 });
  await success(runInstances(ec2, inSubnets(ec2)[0].input, keyed));
  expect((await success(launchFirstAvailable(inSubnets(ec2), keyed))).Instances[0].State?.Name).toBe('running');
});

describe('a launch that is terminated', () => {
  test('between the two looks of a repeat has died', async () => {
    const { ec2 } = world({ idDelayMs: 0 });
    const { Instances } = await success(runInstances(ec2, inSubnets(ec2)[0].input, keyed));
    const repeat = launchFirstAvailable(inSubnets(ec2), keyed);
    const [{ error }] = [await failure(Promise.all([repeat, after(300).then(() => terminate(ec2, idsOf(Instances)))]))];
    expect(error).toMatchObject({ name: 'InstanceStateError', reason: 'died' });
  });

  test('does not come back to life when a later look is stale', async () => {
    const { aws, ec2 } = world();
    const { Instances, ReservationId } = await success(runInstances(ec2, inSubnets(ec2)[0].input, keyed));
    const states = ['terminated', 'pending'];
    aws.stub('DescribeInstances', () => ({
      Reservations: [{ ReservationId, Instances: [{ ...Instances[0], State: { Name: states.shift() } }] }],
    }));
    expect((await failure(launchFirstAvailable(inSubnets(ec2), keyed))).error.reason).toBe('died');
  });

  test("during its own caller's second look has died", async () => {
    const { aws, ec2 } = world({ idDelayMs: 0 });
    const stranger = after(600).then(() => terminate(ec2, idsOf(aws.instances())));
    const { error } = await failure(Promise.all([launchFirstAvailable(inSubnets(ec2), keyed), stranger]));
    expect(error).toMatchObject({ reason: 'died', instances: [{ State: { Name: 'terminated' } }] });
  });
});

test("a deadline between a repeat's two looks says that an earlier call may have launched", async () => {
  const { ec2 } = world({ idDelayMs: 0 });
  await success(runInstances(ec2, inSubnets(ec2)[0].input, keyed));
  const { error } = await failure(launchFirstAvailable(inSubnets(ec2), { ...keyed, timeoutMs: 600 }));
  expect(error).toMatchObject({ name: 'DeadlineError', message: expect.stringContaining('an earlier call') });
});

describe('a repeat', () => {
  /** The candidate in subnet b has launched, a while ago. */
  async function launched(input: object = {}, account = {}) {
    const w = world({ profiles: ['web', 'db'], propagationMs: 0, ...account });
    const { Instances } = await success(launchFirstAvailable(inSubnets(withRoomIn(w, 'b'), input), keyed));
    await vi.advanceTimersByTimeAsync(60_000);
    w.aws.requests.length = 0;
    return { ...w, ids: idsOf(Instances), token: Instances[0].ClientToken };
  }

  test.each([
    { UserData: btoa('other') },
    { SecurityGroupIds: ['sg-2'] },
    { IamInstanceProfile: { Name: 'db' } },
    { MaxCount: 2 },
  ])('with other input is refused by EC2: %j', async (other) => {
    const input = { UserData: btoa('one'), SecurityGroupIds: ['sg-1'], IamInstanceProfile: { Name: 'web' } };
    const { aws, ec2 } = await launched(input);
    const { error } = await failure(launchFirstAvailable(inSubnets(ec2, { ...input, ...other }), keyed));
    expect(error).toMatchObject({ name: 'IdempotentParameterMismatch', candidate: 1 });
    expect(aws.instances()).toHaveLength(1);
  });

  test('tries each candidate that fits, in a list in another order', async () => {
    const { ec2, ids, sent, token } = await launched();
    const [a, b] = inSubnets(ec2);
    const other = { client: ec2, input: { ...b.input, UserData: btoa('other') } };
    const { candidate, Instances } = await success(launchFirstAvailable([a, other, b], keyed));
    expect([candidate, idsOf(Instances)]).toEqual([2, ids]);
    expect(sent('RunInstances')).toMatchObject([
      { input: { ClientToken: token }, outcome: 'IdempotentParameterMismatch' },
      { input: { ClientToken: token }, outcome: 'ok' },
    ]);
  });

  test.each([
    [tagged, { tagsAtLaunch: 'refused' }],
    [tagged, { tagsAtLaunch: ['volume'] }],
    [{ ...tagged, NetworkInterfaces: [{ DeviceIndex: 0, NetworkInterfaceId: 'eni-1' }] }, {}],
  ])('leaves out the tags that the launch left out, case %#', async (input, account) => {
    const { ec2, ids, sent } = await launched(input, account);
    expect(idsOf((await success(launchFirstAvailable(inSubnets(ec2, input), keyed))).Instances)).toEqual(ids);
    expect(sent('RunInstances')).toMatchObject([{ outcome: 'ok' }]);
  });

  test.each([
    ['a denial', 'denied', 200],
    ['a shortage', refusal('InsufficientInstanceCapacity', 'None.', 500), 200],
    ['an image that is gone', refusal('InvalidAMIID.NotFound', "The image id '[ami-1]' does not exist"), 200],
    ['silence', 'hung-reply', 15_100],
  ] as const)('stands after %s', async (_, effect, ms) => {
    const { aws, ec2, ids } = await launched();
    aws.inject({ action: 'RunInstances', effect, times: Infinity });
    const end = await outcome(launchFirstAvailable(inSubnets(ec2), keyed));
    expect([idsOf(end.value.Instances), end.ms]).toEqual([ids, ms]);
  });

  test.each(['throttled', 'lost-reply'] as const)('is still judged after a request that was %s', async (effect) => {
    const { aws, ec2 } = await launched();
    aws.inject({ action: 'RunInstances', effect });
    const { error } = await failure(launchFirstAvailable(inSubnets(ec2, { UserData: btoa('other') }), keyed));
    expect(error.name).toBe('IdempotentParameterMismatch');
  });

  test('is a duplicate if EC2 has forgotten the token, and is not sent while two launches have that', async () => {
    const w = await launched();
    // Under a zone of its own, the simulator does not know the token.
    const forgetful = behind(w, ({ action, parameters }) => {
      if (action !== 'RunInstances') return undefined;
      parameters.set('Placement.AvailabilityZone', 'us-east-1a');
      return w.aws.clientConfig['requestHandler'].handle({ body: String(parameters) });
    }).ec2;
    const { error } = await failure(launchFirstAvailable(inSubnets(forgetful).slice(1, 2), keyed));
    expect(error).toMatchObject({ reason: 'duplicate', instanceIds: idsOf(w.aws.instances().slice(1)) });
    expect(idsOf((await success(launchFirstAvailable(inSubnets(forgetful), keyed))).Instances)).toEqual(w.ids);
    expect(w.sent('RunInstances')).toHaveLength(1);
  });

  test.each([
    [{ Placement: { AvailabilityZone: 'us-east-1b' } }, 1],
    [{ Placement: { AvailabilityZoneId: 'use1-az2' } }, 1],
    [{ NetworkInterfaces: [{ DeviceIndex: 0, SubnetId: 'subnet-b' }] }, 1],
    [{ NetworkInterfaces: [{ DeviceIndex: 0, NetworkInterfaceId: 'eni-1' }] }, 1],
    [{ NetworkInterfaces: [{ DeviceIndex: 1, NetworkInterfaceId: 'eni-1' }] }, 0],
    [{}, 0],
  ])('is sent only if it cannot go to another zone: %j', async (place, requests) => {
    const { ec2, sent } = world();
    const launch = () => success(launchFirstAvailable([{ client: ec2, input: { ...plain, ...place } }], keyed));
    await launch();
    await vi.advanceTimersByTimeAsync(60_000);
    await launch();
    expect(sent('RunInstances')).toHaveLength(1 + requests);
  });

  test('is not refused if a candidate that cannot be sent may be the one', async () => {
    const { ec2, sent } = await launched();
    const candidates = [...inSubnets(ec2, { UserData: btoa('other') }), { client: ec2, input: plain }];
    await success(launchFirstAvailable(candidates, keyed));
    expect(sent('RunInstances')).toEqual([]);
  });

  test('is not sent for a launch that has lost an instance', async () => {
    const { ec2, ids, sent } = await launched({ MaxCount: 2 });
    await success(terminate(ec2, ids.slice(1)).then(() => after(2000)));
    expect((await failure(launchFirstAvailable(inSubnets(ec2, { MaxCount: 2 }), keyed))).error.reason).toBe('died');
    expect(sent('RunInstances')).toEqual([]);
  });

  test('is not sent to a stub', async () => {
    const { aws, ids } = await launched();
    const ec2 = new EC2Client(aws.clientConfig);
    const send = vi.spyOn(ec2, 'send').mockResolvedValue({ Reservations: [{ Instances: aws.instances() }] } as never);
    expect(idsOf((await success(launchFirstAvailable(inSubnets(ec2), keyed))).Instances)).toEqual(ids);
    expect(send).toHaveBeenCalledTimes(1);
  });
});
