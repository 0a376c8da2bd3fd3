// The table of fields that checkInstance compares, row by row.
import * as EC2 from '@aws-sdk/client-ec2';
import { checkInstance, createLaunchTemplate, runInstances } from 'aws-settle/ec2';
import { describe, expect, test, vi } from 'vitest';
import { INSTANCE, INTERFACE, VOLUME } from '../../src/ec2/check/fields.js';
import { shapeOf } from '../../src/sdk/schema.js';
import { failure, plain, specifications, success, untagged, useVirtualTime, world } from '../support/world.js';

useVirtualTime();

const MATCH = { matches: true, differences: [], unverified: [] };
const pathsOf = (findings: { path: string }[]) => findings.map(({ path }) => path);

/** Launches, from a template if there is one, and lets the instance grow old. */
async function launched(fields: object, LaunchTemplateData?: object, options = {}) {
  const w = world();
  const LaunchTemplate = LaunchTemplateData && { LaunchTemplateName: 'base' };
  if (LaunchTemplate) await success(createLaunchTemplate(w.ec2, { ...LaunchTemplate, LaunchTemplateData }));
  const [{ InstanceId }] = (await success(runInstances(w.ec2, { ...plain, LaunchTemplate, ...fields }, options)))
    .Instances;
  await vi.advanceTimersByTimeAsync(600_000);
  return {
    ...w,
    InstanceId,
    check: (asked = fields) => success(checkInstance(w.ec2, InstanceId, { ...plain, LaunchTemplate, ...asked })),
    change: (command) => success(w.ec2.send(command)),
    /** From now on, DescribeInstances shows the instance with these fields. */
    show(changes: object) {
      const instance = { ...w.aws.instances()[0], ...changes };
      w.aws.stub('DescribeInstances', () => ({ Reservations: [{ Instances: [instance] }] }));
    },
  };
}

/** A request that sets one field. */
const setting = (path: string, value: unknown) =>
  path
    .split('.')
    .reduceRight(
      (inner, key) => (key.endsWith('[0]') ? { [key.slice(0, -3)]: [inner] } : { [key]: inner }),
      value,
    ) as object;

/** A field, its value at the launch, and another. */
// prettier-ignore
const FIELDS: [string, unknown, unknown][] = [
  ['SubnetId', 'subnet-a', 'subnet-b'],
  ['SecurityGroupIds', ['sg-1', 'sg-2'], ['sg-1']],
  ['SecurityGroupIds', ['sg-1'], ['sg-1', 'sg-2']],
  ['SecurityGroups', ['web'], ['db']],
  ['KeyName', 'one', 'two'],
  ['KernelId', 'aki-1', 'aki-2'],
  ['RamdiskId', 'ari-1', 'ari-2'],
  ['EbsOptimized', true, false],
  ['PrivateIpAddress', '172.31.0.9', '172.31.0.10'],
  ['Ipv6AddressCount', 1, 2],
  ['Ipv6Addresses', [{ Ipv6Address: '2001:db8::1' }], [{ Ipv6Address: '2001:db8::2' }]],
  ['EnablePrimaryIpv6', false, true],
  ['LicenseSpecifications', [{ LicenseConfigurationArn: 'a' }], [{ LicenseConfigurationArn: 'b' }]],
  ['InstanceMarketOptions.MarketType', 'spot', 'capacity-block'],
  ['Monitoring.Enabled', true, false],
  ['Placement.AvailabilityZone', 'us-east-1b', 'us-east-1c'],
  ['Placement.AvailabilityZoneId', 'use1-az1', 'use1-az2'],
  ['Placement.Tenancy', 'default', 'dedicated'],
  ['Placement.Tenancy', 'host', 'default'],
  ['Placement.GroupName', 'one', 'two'],
  ['Placement.GroupId', 'pg-1', 'pg-2'],
  ['Placement.PartitionNumber', 1, 2],
  ['Placement.Affinity', 'host', 'default'],
  ['Placement.HostId', 'h-1', 'h-2'],
  ['Placement.HostResourceGroupArn', 'a', 'b'],
  ['Placement.SpreadDomain', 'a', 'b'],
  ['CpuOptions.CoreCount', 2, 4],
  ['CpuOptions.ThreadsPerCore', 1, 2],
  ['CpuOptions.AmdSevSnp', 'enabled', 'disabled'],
  ['CapacityReservationSpecification.CapacityReservationPreference', 'none', 'open'],
  ['CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId', 'cr-1', 'cr-2'],
  ['CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationResourceGroupArn', 'a', 'b'],
  ['HibernationOptions.Configured', true, false],
  ['EnclaveOptions.Enabled', true, false],
  ['MaintenanceOptions.AutoRecovery', 'disabled', 'default'],
  ['NetworkPerformanceOptions.BandwidthWeighting', 'vpc-1', 'ebs-1'],
  ['MetadataOptions.HttpTokens', 'optional', 'required'],
  ['MetadataOptions.HttpPutResponseHopLimit', 2, 1],
  ['MetadataOptions.HttpEndpoint', 'disabled', 'enabled'],
  ['MetadataOptions.HttpProtocolIpv6', 'enabled', 'disabled'],
  ['MetadataOptions.InstanceMetadataTags', 'enabled', 'disabled'],
  ['PrivateDnsNameOptions.HostnameType', 'resource-name', 'ip-name'],
  ['PrivateDnsNameOptions.EnableResourceNameDnsARecord', true, false],
  ['PrivateDnsNameOptions.EnableResourceNameDnsAAAARecord', true, false],
  ['Operator.Principal', 'a', 'b'],
  ['UserData', btoa('one'), btoa('two')],
  ['DisableApiTermination', true, false],
  ['DisableApiStop', false, true],
  ['InstanceInitiatedShutdownBehavior', 'terminate', 'stop'],
  ['NetworkInterfaces[0].NetworkInterfaceId', 'eni-1', 'eni-2'],
  ['NetworkInterfaces[0].SubnetId', 'subnet-a', 'subnet-b'],
  ['NetworkInterfaces[0].Description', 'one', 'two'],
  ['NetworkInterfaces[0].InterfaceType', 'efa', 'interface'],
  ['NetworkInterfaces[0].Groups', ['sg-1'], ['sg-2']],
  ['NetworkInterfaces[0].DeleteOnTermination', false, true],
  ['NetworkInterfaces[0].AssociatePublicIpAddress', true, false],
  ['NetworkInterfaces[0].AssociatePublicIpAddress', false, true],
  ['NetworkInterfaces[0].AssociateCarrierIpAddress', false, true],
  ['NetworkInterfaces[0].PrivateIpAddress', '172.31.0.9', '172.31.0.10'],
  ['NetworkInterfaces[0].PrivateIpAddresses', [{ PrivateIpAddress: '172.31.0.9' }], [{ PrivateIpAddress: '172.31.0.10' }]],
  ['NetworkInterfaces[0].SecondaryPrivateIpAddressCount', 1, 2],
  ['NetworkInterfaces[0].Ipv6AddressCount', 1, 2],
  ['NetworkInterfaces[0].Ipv4Prefixes', [{ Ipv4Prefix: '172.31.9.0/28' }], [{ Ipv4Prefix: '172.31.8.0/28' }]],
  ['NetworkInterfaces[0].Ipv4PrefixCount', 1, 2],
  ['NetworkInterfaces[0].Ipv6Prefixes', [{ Ipv6Prefix: '2001:db8:1::/80' }], [{ Ipv6Prefix: '2001:db8:2::/80' }]],
  ['NetworkInterfaces[0].Ipv6PrefixCount', 1, 2],
  ['NetworkInterfaces[0].EnaSrdSpecification.EnaSrdEnabled', true, false],
  ['NetworkInterfaces[0].EnaSrdSpecification.EnaSrdUdpSpecification.EnaSrdUdpEnabled', false, true],
  ['NetworkInterfaces[0].ConnectionTrackingSpecification.UdpTimeout', 30, 60],
  ['SecondaryInterfaces[0].SecondarySubnetId', 'ss-1', 'ss-2'],
];

test.each(FIELDS)('%s matches as %j, and differs as %j', async (path, value, other) => {
  const { check } = await launched(setting(path, value));
  expect(await check()).toEqual(MATCH);
  expect(await check(setting(path, other))).toMatchObject({ matches: false, differences: [{ path }], unverified: [] });
});

test.each([
  ['RunInstancesRequest', INSTANCE],
  ['ResponseLaunchTemplateData', INSTANCE],
  ['InstanceNetworkInterfaceSpecification', INTERFACE],
  ['LaunchTemplateInstanceNetworkInterfaceSpecification', INTERFACE],
  ['InstanceSecondaryInterfaceSpecificationRequest', INTERFACE],
  ['LaunchTemplateInstanceSecondaryInterfaceSpecification', INTERFACE],
  ['EbsBlockDevice', VOLUME],
  ['LaunchTemplateEbsBlockDevice', VOLUME],
])("every field of the SDK's %s has a row", (name, table) => {
  const withoutRow = (schema, path: string): string[] => {
    const shape = shapeOf(schema);
    if (path in table) return [];
    if (shape.kind !== 'object') return [path];
    return [...shape.members].flatMap(([key, member]) => withoutRow(member, path ? `${path}.${key}` : key));
  };
  expect(withoutRow(EC2[`${name}$`], '')).toEqual([]);
});

const withEbs = (Ebs: object) => ({ BlockDeviceMappings: [{ DeviceName: '/dev/xvda', Ebs }] });

test.each([
  [{ VolumeInitializationRate: 100 }, { VolumeInitializationRate: 200 }],
  [{}, { VolumeInitializationRate: 200 }],
  [
    { VolumeType: 'gp3a', Iops: 500 },
    { VolumeType: 'gp3a', Iops: 3000 },
  ],
  [
    { VolumeType: 'gp3a', Iops: 3000 },
    { VolumeType: 'gp3a', Iops: 1000 },
  ],
  [
    { VolumeType: 'io2', Iops: 3000 },
    { VolumeType: 'io2', Iops: 1000 },
  ],
])('a volume matches as %j, and differs as %j', async (Ebs, other) => {
  const { check } = await launched(withEbs(Ebs));
  expect(await check()).toEqual(MATCH);
  expect((await check(withEbs(other))).differences).toHaveLength(1);
});

test("a volume's zones are compared by name or by id", () => {
  const field = 'MultiAvailabilityZoneConfiguration.StandbyAvailabilityZones';
  const volume = setting(field, [{ AvailabilityZone: 'us-east-1b', AvailabilityZoneId: 'use1-az2' }]);
  const verdict = (zone: object, shown = volume) => VOLUME[field]([zone] as never, shown, field);
  expect([verdict({ AvailabilityZone: 'us-east-1b' }), verdict({ AvailabilityZoneId: 'use1-az2' })]).toEqual([
    undefined,
    undefined,
  ]);
  expect(verdict({ AvailabilityZone: 'us-east-1c' })).toMatchObject({ expected: 'us-east-1c' });
  expect(verdict({ AvailabilityZone: 'us-east-1c' }, {})).toHaveProperty('reason');
});

test.each([
  ['PrivateIpAddresses', 'PrivateIpAddress', 'Primary', ['172.31.0.9', '172.31.0.10']],
  ['Ipv6Addresses', 'Ipv6Address', 'IsPrimaryIpv6', ['2001:db8::1', '2001:db8::2']],
])('another primary among the %s is a difference', async (list, key, flag, all) => {
  const asking = (primary: number) =>
    setting(
      `NetworkInterfaces[0].${list}`,
      all.map((address, i) => ({ [key]: address, [flag]: i === primary })),
    );
  const { check } = await launched(asking(0));
  expect(await check()).toEqual(MATCH);
  expect((await check(asking(1))).differences).toMatchObject([{ expected: `${all[1]} as the primary` }]);
});

test('what applies only to a new interface is unverified for one that is given by id', async () => {
  const PrivateDnsNameOptions = { HostnameType: 'resource-name' };
  const given = { DeviceIndex: 0, NetworkInterfaceId: 'eni-1', Description: 'web' };
  const { check } = await launched({ PrivateDnsNameOptions, NetworkInterfaces: [given] });
  const { matches, unverified } = await check();
  expect([matches, pathsOf(unverified)]).toEqual([
    true,
    ['PrivateDnsNameOptions.HostnameType', 'NetworkInterfaces[0].Description'],
  ]);
  const { differences } = await check({ NetworkInterfaces: [{ ...given, DeleteOnTermination: true }] });
  expect(pathsOf(differences)).toEqual(['NetworkInterfaces[0].DeleteOnTermination']);
});

// https://github.com/hashicorp/packer/issues/1500
test('a VirtualName beside an Ebs that says something is a volume, which is compared and tagged', async () => {
  const asking = (VolumeSize: number) => ({
    BlockDeviceMappings: [{ DeviceName: '/dev/sdf', VirtualName: 'data', Ebs: { VolumeSize } }],
    TagSpecifications: specifications('volume'),
  });
  const w = await launched(asking(10), undefined, { tagging: 'after-launch' });
  expect(w.aws.instances()[0].BlockDeviceMappings).toHaveLength(3);
  expect(untagged(w, ['volume'])).toEqual([]);
  expect(await w.check()).toEqual(MATCH);
  expect(pathsOf((await w.check(asking(20))).differences)).toEqual(['BlockDeviceMappings[/dev/sdf].Ebs.VolumeSize']);
});

describe('a volume that is attached an hour later, and set to be deleted on termination,', () => {
  const tags = { TagSpecifications: specifications('volume') };
  async function attach({ aws, change, InstanceId }, DeviceName: string) {
    await vi.advanceTimersByTimeAsync(3_600_000);
    const old = aws.instances()[0].BlockDeviceMappings.find((one) => one.DeviceName === DeviceName);
    if (old) await change(new EC2.DetachVolumeCommand({ VolumeId: old.Ebs.VolumeId }));
    const { VolumeId } = await change(new EC2.CreateVolumeCommand({}));
    await vi.advanceTimersByTimeAsync(1000);
    await change(new EC2.AttachVolumeCommand({ InstanceId, VolumeId, Device: DeviceName }));
    const BlockDeviceMappings = [{ DeviceName, Ebs: { DeleteOnTermination: true } }];
    await change(new EC2.ModifyInstanceAttributeCommand({ InstanceId, BlockDeviceMappings }));
  }

  test('is no drift once the AMI is gone', async () => {
    const w = await launched(tags);
    await attach(w, '/dev/sdz');
    await w.change(new EC2.DeregisterImageCommand({ ImageId: plain.ImageId }));
    expect((await w.check()).differences).toEqual([]);
  });

  test('is no drift at a name that the request leaves out', async () => {
    const w = await launched({ ...tags, BlockDeviceMappings: [{ DeviceName: '/dev/xvdcz', NoDevice: '' }] });
    await attach(w, '/dev/xvdcz');
    expect(await w.check()).toEqual(MATCH);
  });

  test("is no drift in place of the AMI's only volume", async () => {
    const w = await launched({ ...tags, BlockDeviceMappings: [{ DeviceName: '/dev/xvdcz', NoDevice: '' }] });
    await attach(w, '/dev/xvda');
    expect(await w.check()).toEqual(MATCH);
  });

  test("is drift at a name that the request gives, if it lacks the request's tags", async () => {
    const w = await launched({ ...tags, BlockDeviceMappings: [{ DeviceName: '/dev/sdf', Ebs: { VolumeSize: 8 } }] });
    await attach(w, '/dev/sdf');
    expect(pathsOf((await w.check()).differences)).toEqual(['BlockDeviceMappings[/dev/sdf].Tags[Role]']);
  });

  test('gets no tags from a repeat of the launch', async () => {
    const options = { idempotencyKey: 'k', tagging: 'after-launch' } as const;
    const w = await launched(tags, undefined, options);
    await attach(w, '/dev/xvdcz');
    await success(runInstances(w.ec2, { ...plain, ...tags }, options));
    expect(untagged(w, ['volume'])).toHaveLength(1);
  });
});

test('a field that EC2 leaves out for "none" is a difference, and so is a missing interface', async () => {
  const { check } = await launched({});
  const asked = {
    KeyName: 'one',
    InstanceMarketOptions: { MarketType: 'spot' },
    Placement: { GroupName: 'one', GroupId: 'pg-1', HostId: 'h-1' },
    UserData: btoa('one'),
    NetworkInterfaces: [{ DeviceIndex: 1 }],
  };
  const { differences, unverified } = await check(asked);
  expect(differences).toHaveLength(7);
  expect(unverified).toEqual([]);
});

test("any other field that a fake's reply lacks is unverified", async () => {
  const { aws, check, InstanceId } = await launched({});
  const instance = { InstanceId, State: { Name: 'running' } };
  aws.stub('DescribeInstances', () => ({ Reservations: [{ Instances: [instance] }] }));
  aws.stub('DescribeInstanceAttribute', () => ({}));
  const noneIsLeftOut = /^(KeyName|KernelId|RamdiskId|License|InstanceMarket)/;
  for (const [path, value] of FIELDS.filter(([path]) => !noneIsLeftOut.test(path))) {
    const { matches, unverified } = await check(setting(path, value));
    expect({ matches, isNamed: pathsOf(unverified).some((one) => path.startsWith(one)) }, path).toEqual({
      matches: true,
      isNamed: true,
    });
  }
});

test('what no Describe call shows is unverified', async () => {
  const { check } = await launched({
    CreditSpecification: { CpuCredits: 'unlimited' },
    InstanceMarketOptions: { MarketType: 'spot', SpotOptions: { MaxPrice: '1' } },
    BlockDeviceMappings: [{ DeviceName: '/dev/xvdcz', Ebs: { Iops: 9000 } }],
    SecurityGroupIds: [],
    Placement: {},
  });
  expect(pathsOf((await check()).unverified).sort()).toEqual([
    'BlockDeviceMappings[/dev/xvdcz].Ebs.Iops',
    'CreditSpecification',
    'InstanceMarketOptions.SpotOptions',
  ]);
});

describe('attributes', () => {
  test('are asked for only if the request sets them, and user data never shows', async () => {
    const { check, sent } = await launched({ UserData: btoa('secret one') });
    await check({});
    expect(sent('DescribeInstanceAttribute')).toEqual([]);
    const result = await check({ UserData: btoa('secret two') });
    expect(sent('DescribeInstanceAttribute')).toMatchObject([{ input: { Attribute: 'userData' } }]);
    expect(result.matches).toBe(false);
    expect(JSON.stringify(result)).not.toMatch(/secret|c2VjcmV0/);
  });

  test.each(['denied', { code: 'InvalidAction', message: '' }] as const)('are unverified after %j', async (effect) => {
    const { aws, check } = await launched({ DisableApiStop: true });
    aws.inject({ action: 'DescribeInstanceAttribute', effect });
    expect(await check()).toMatchObject({ matches: true, unverified: [{ path: 'DisableApiStop' }] });
  });

  test.each([
    ['throttled', 'RequestLimitExceeded'],
    [{ code: 'ConcurrentTagAccess', message: '' }, 'ConcurrentTagAccess'],
    [{ code: 'InsufficientCapacity', message: '', status: 500 }, 'InsufficientCapacity'],
    [{ code: 'InvalidInstanceID.NotFound', message: '' }, 'InvalidInstanceID.NotFound'],
  ] as const)('give the error if they end in %j', async (effect, name) => {
    const { aws, ec2, InstanceId } = await launched({});
    aws.inject({ action: 'DescribeInstanceAttribute', effect, times: Infinity });
    expect((await failure(checkInstance(ec2, InstanceId, { ...plain, DisableApiStop: true }))).error.name).toBe(name);
  });

  test('are not given up in an outage', async () => {
    const { aws, ec2, InstanceId } = await launched({});
    aws.inject({ action: 'DescribeInstanceAttribute', effect: 'lost-reply', times: Infinity });
    const { error } = await failure(checkInstance(ec2, InstanceId, { ...plain, DisableApiStop: true }));
    expect(error.code).toBe('ECONNRESET');
  });
});

test('changes that someone made later are differences', async () => {
  const asked = { SecurityGroupIds: ['sg-1'], MetadataOptions: { HttpTokens: 'required' }, DisableApiStop: true };
  const { check, change, InstanceId } = await launched(asked);
  await change(new EC2.ModifyInstanceAttributeCommand({ InstanceId, Groups: ['sg-1', 'sg-2'] }));
  await change(new EC2.ModifyInstanceAttributeCommand({ InstanceId, DisableApiStop: { Value: false } }));
  await change(new EC2.ModifyInstanceMetadataOptionsCommand({ InstanceId, HttpTokens: 'optional' }));
  expect((await check()).differences).toEqual([
    { path: 'MetadataOptions.HttpTokens', expected: 'required', actual: 'optional' },
    { path: 'DisableApiStop', expected: true, actual: false },
    { path: 'SecurityGroupIds', expected: 'sg-1', actual: 'sg-1, sg-2' },
  ]);
});

describe('no drift', () => {
  test('a stopped instance has lost its public address and its host', async () => {
    const asked = { NetworkInterfaces: [{ AssociatePublicIpAddress: true }], Placement: { HostId: 'h-1' } };
    const { check, change, show, InstanceId } = await launched(asked);
    await change(new EC2.StopInstancesCommand({ InstanceIds: [InstanceId] }));
    await vi.advanceTimersByTimeAsync(60_000);
    show({ Placement: {} });
    expect(await check()).toMatchObject({ matches: true, unverified: [{}, {}] });
  });

  test('an instance has been given an Elastic IP', async () => {
    const { check, change, InstanceId } = await launched({ NetworkInterfaces: [{ AssociatePublicIpAddress: false }] });
    const { AllocationId } = await change(new EC2.AllocateAddressCommand({}));
    await vi.advanceTimersByTimeAsync(1000);
    await change(new EC2.AssociateAddressCommand({ AllocationId, InstanceId }));
    expect(await check()).toEqual(MATCH);
  });

  test.each([
    [
      'a dedicated VPC overrides the tenancy',
      { Placement: { Tenancy: 'default' } },
      { Placement: { Tenancy: 'dedicated' } },
    ],
    ['monitoring is being switched on', { Monitoring: { Enabled: true } }, { Monitoring: { State: 'pending' } }],
    [
      'a name stands for an id',
      { SecurityGroupIds: ['Default'] },
      { SecurityGroups: [{ GroupId: 'sg-1', GroupName: 'default' }] },
    ],
    ['groups come by id and by name', { SecurityGroupIds: ['sg-1'], SecurityGroups: ['web'] }, {}],
    [
      'gp3 is raised to its baseline',
      { BlockDeviceMappings: [{ DeviceName: '/dev/xvda', Ebs: { Iops: 1000, Throughput: 100 } }] },
      {},
    ],
    [
      'an AMI adds a licence',
      { LicenseSpecifications: [{ LicenseConfigurationArn: 'a' }] },
      { Licenses: [...'ba'].map((LicenseConfigurationArn) => ({ LicenseConfigurationArn })) },
    ],
    [
      'a second interface has its own groups',
      { NetworkInterfaces: [{ DeviceIndex: 1, Groups: ['sg-2'] }], SecurityGroupIds: ['sg-1'] },
      {},
    ],
  ])('%s', async (_, asked, shown) => {
    const { check, show } = await launched(asked);
    show(shown);
    expect(await check()).toEqual(MATCH);
  });

  test('an IPv6 address, or user data, is spelt in another way', async () => {
    const { check } = await launched({ Ipv6Addresses: [{ Ipv6Address: '2001:db8::1' }], UserData: 'b25lMQ==' });
    expect(await check({ Ipv6Addresses: [{ Ipv6Address: '2001:0DB8:0::1' }], UserData: 'b25l\nMQ==\n' })).toEqual(
      MATCH,
    );
  });
});

describe('a template', () => {
  test('has its fields compared', async () => {
    const { check, show } = await launched({}, { KeyName: 'one', RamDiskId: 'ari-1', UserData: btoa('one') });
    expect(await check()).toEqual(MATCH);
    show({ KeyName: 'two', RamdiskId: 'ari-2' });
    expect(pathsOf((await check()).differences).sort()).toEqual(['KeyName', 'RamDiskId']);
  });

  test.each([
    [{ SubnetId: 'subnet-b' }, { NetworkInterfaces: [{ DeviceIndex: 0, SubnetId: 'subnet-a' }] }],
    [{ SecurityGroups: ['web'] }, { SecurityGroupIds: ['sg-1'] }],
  ])("gives way to the request's %j", async (asked, template) => {
    expect(await (await launched(asked, template)).check()).toEqual(MATCH);
  });

  test.each([
    [{ SecurityGroupIds: [] }, { SecurityGroupIds: ['sg-1'] }, { SecurityGroups: [{ GroupId: 'sg-2' }] }],
    [{ Placement: {} }, { Placement: { Tenancy: 'host' } }, { Placement: { Tenancy: 'default' } }],
    [
      { NetworkInterfaces: [{ Groups: [] }] },
      { NetworkInterfaces: [{ Description: 'a' }] },
      { NetworkInterfaces: [{ Description: 'b' }] },
    ],
  ])('holds under %j, which the SDK does not send', async (asked, template, changed) => {
    const { check, show } = await launched(asked, template);
    expect(await check()).toEqual(MATCH);
    show(changed);
    expect((await check()).differences).toHaveLength(1);
  });

  test("has a setting that the request's structure may have replaced: that is no match and no difference", async () => {
    const asked = { MetadataOptions: { HttpPutResponseHopLimit: 2 } };
    const { check, show } = await launched(asked, { MetadataOptions: { HttpTokens: 'required' } });
    expect(await check()).toMatchObject({ matches: true, unverified: [{ path: 'MetadataOptions.HttpTokens' }] });
    show({ MetadataOptions: { HttpPutResponseHopLimit: 2, HttpTokens: 'required' } });
    expect(await check()).toEqual(MATCH);
  });

  // https://github.com/hashicorp/terraform-provider-aws/issues/6433
  test.each([
    [{ VolumeSize: 123 }, 3],
    [{}, 2],
  ])("with NoDevice: '0' beside Ebs %j makes %d volumes, which are tagged and match", async (Ebs, count) => {
    const template = { BlockDeviceMappings: [{ DeviceName: '/dev/xvdf', NoDevice: '0', Ebs }] };
    const w = await launched({ TagSpecifications: specifications('volume') }, template, { tagging: 'after-launch' });
    expect(w.aws.instances()[0].BlockDeviceMappings).toHaveLength(count);
    expect(untagged(w, ['volume'])).toEqual([]);
    expect(await w.check()).toEqual(MATCH);
  });
});

describe('a field that EC2 shows in another form:', () => {
  const KEY = 'arn:aws:kms:us-east-1:111122223333:key/k-1';
  const encrypted = (KmsKeyId: string) => ({
    BlockDeviceMappings: [{ DeviceName: '/dev/sdf', Ebs: { VolumeSize: 1, Encrypted: true, KmsKeyId } }],
  });
  const profile = (name: string) => ({
    IamInstanceProfile: { Arn: `arn:aws:iam::111122223333:instance-profile/${name}` },
  });
  const counts = ({ differences, unverified }) => [differences.length, unverified.length];

  test("a volume's key, by its ARN, its id or an alias", async () => {
    const { check } = await launched(encrypted(KEY));
    const results = [];
    for (const key of [KEY, 'k-1', 'k-2', 'alias/disk']) results.push(counts(await check(encrypted(key))));
    expect(results).toEqual([
      [0, 0],
      [0, 0],
      [1, 0],
      [0, 1],
    ]);
  });

  test("a profile's ARN, a primary IPv6 address, and an image from a parameter", async () => {
    const { check, show, aws } = await launched({});
    const NetworkInterfaces = [
      { ...aws.instances()[0].NetworkInterfaces![0], Ipv6Addresses: [{ IsPrimaryIpv6: true }] },
    ];
    show({ ...profile('web'), NetworkInterfaces });
    expect(await check({ ...profile('web'), EnablePrimaryIpv6: true })).toEqual(MATCH);
    expect(pathsOf((await check(profile('db'))).differences)).toEqual(['IamInstanceProfile.Arn']);
    expect(pathsOf((await check({ ImageId: 'resolve:ssm:/images/web' })).unverified)).toEqual(['ImageId']);
  });

  test('an interface on a second card, groups without their names, and tags that are not read', async () => {
    const { check, show } = await launched({});
    const { differences } = await check({ NetworkInterfaces: [{ NetworkCardIndex: 1, DeviceIndex: 1 }] });
    expect(differences).toMatchObject([
      { path: expect.stringMatching(/^NetworkInterfaces\[1.+1\]$/), expected: 'attached' },
    ]);
    show({ SecurityGroups: [{ GroupId: 'sg-1' }], NetworkInterfaces: undefined });
    const { unverified } = await check({
      SecurityGroups: ['web'],
      TagSpecifications: specifications('spot-instances-request'),
    });
    expect(pathsOf(unverified).sort()).toEqual(['SecurityGroups', 'TagSpecifications[spot-instances-request]']);
  });
});

test('an instance that EC2 no longer lists does not match', async () => {
  const { check, aws } = await launched({});
  aws.stub('DescribeInstances', () => ({ Reservations: [] }));
  expect(await check()).toMatchObject({ matches: false, differences: [{ path: 'State' }] });
});

test('an image that is no longer available is done without, and a denial of it is thrown', async () => {
  const { check, aws, ec2, InstanceId } = await launched({});
  aws.inject({
    action: 'DescribeImages',
    effect: { code: 'InvalidAMIID.Unavailable', message: 'no longer available' },
  });
  expect((await check()).matches).toBe(true);
  aws.inject({ action: 'DescribeImages', effect: 'denied' });
  expect((await failure(checkInstance(ec2, InstanceId, plain))).error.name).toBe('UnauthorizedOperation');
});

test('without its template, a volume of the image that is absent is no difference', async () => {
  const { check, change } = await launched({}, { BlockDeviceMappings: [{ DeviceName: '/dev/xvdcz', NoDevice: '' }] });
  await change(new EC2.DeleteLaunchTemplateCommand({ LaunchTemplateName: 'base' }));
  expect((await check()).differences).toEqual([]);
});
