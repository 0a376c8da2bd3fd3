import { CreateAutoScalingGroupCommand } from '@aws-sdk/client-auto-scaling';
import { RunInstancesCommand } from '@aws-sdk/client-ec2';
import { classifyError } from 'aws-settle';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import rows from '../data/aws-errors.json' with { type: 'json' };
import races from '../decisions/listed-texts.json' with { type: 'json' };
import { failure, plain, useVirtualTime, world } from '../support/world.js';

useVirtualTime();

const KINDS = {
  retry: 'propagation',
  'retry-briefly': 'not-found',
  'tag-after-launch': 'tags-unsupported',
  'drop-that-spec': 'tags-unsupported',
  fail: 'other',
};

/** The error as a real client throws it. */
async function thrownBySdk(operation: string, code: string, message: string) {
  const { aws, ec2, autoScaling } = world();
  aws.inject({ effect: { code, message }, times: Infinity });
  const group = { AutoScalingGroupName: 'web', MinSize: 0, MaxSize: 0 };
  const call = /AutoScaling|LaunchConfiguration|Lifecycle|LoadBalancer/.test(operation)
    ? autoScaling.send(new CreateAutoScalingGroupCommand(group))
    : ec2.send(new RunInstancesCommand(plain));
  return (await failure(call)).error;
}

describe('reported errors', () => {
  test.each(rows)('$id: $expect', async ({ operation, code, message, expect: treatment }) => {
    const error = code === null ? message : await thrownBySdk(operation, code, message);
    expect(classifyError(error).kind).toBe(KINDS[treatment]);
  });

  test.each(rows.filter(({ code }) => code))('$id, from an SDK that sets only a name', ({ code, message, ...row }) => {
    expect(classifyError(Object.assign(new Error(message), { name: code })).kind).toBe(KINDS[row.expect]);
  });
});

const RELAY = 'You must use a valid fully-formed launch template. ';

test.each([
  ['throttled', 'RequestLimitExceeded', 'Request limit exceeded.'],
  ['throttled', 'Throttling', 'Rate exceeded'],
  ['propagation', 'ValidationError', `${RELAY}IAM Instance Profile "a" has no associated IAM Roles`],
  ['propagation', 'InvalidParameterValue', 'Invalid IAM Instance Profile name'],
  ['not-found', 'ValidationError', `${RELAY}The security group 'sg-1' does not exist in VPC 'vpc-1'`],
  ['not-found', 'ValidationError', `${RELAY}The key pair 'k' does not exist`],
  ['not-found', 'InvalidNetworkInterfaceID.NotFound', "The networkInterface ID 'eni-1' does not exist"],
  ['not-found', 'InvalidVolume.NotFound', "The volume 'vol-1' does not exist."],
  ['not-found', 'NoSuchEntityException', 'The role with name web cannot be found.'],
  ['other', 'ValidationError', `${RELAY}You are not authorized to perform this operation.`],
  ['other', 'AccessDenied', 'Not authorized to perform iam:PassRole: Invalid IAM Instance Profile name'],
  ['other', 'UnauthorizedOperation', 'Specifying tags during instance launch is not supported in this region.'],
  ['other', 'UnsupportedOperation', 'The instance type is not supported in this region.'],
  ['other', 'AuthFailure', 'Authentication Failure'],
  ['other', 'InstanceLimitExceeded', 'Your quota allows for 0 more running instance(s).'],
  ['other', 'InsufficientInstanceCapacity', 'We currently do not have sufficient t3.micro capacity.'],
  ['other', 'InvalidAMIID.Malformed', 'Invalid id: "web" (expecting "ami-...")'],
])('%s: %s, %s', (kind, name, message) => {
  expect(classifyError({ name, message }).kind).toBe(kind);
});

test.each([
  [
    'Unsupported',
    'Your requested instance type (c7i.8xlarge) is not supported in your requested Availability Zone (us-east-1a).',
    'capacity',
  ],
  ['InsufficientFreeAddressesInSubnet', '', 'capacity'],
  ['Unsupported', 'The requested configuration is currently not supported.', 'capacity'],
  ['ReservationCapacityExceeded', '', 'capacity'],
  ['Unsupported', 'The instance type does not support hibernation.', undefined],
])('%s, %s, has the reason %s', (name, message, reason) => {
  expect(classifyError({ name, message })).toEqual({ kind: 'other', reason });
});

test('names the refused profile and the refused resource type', () => {
  const classify = (id: string) => {
    const { code, message } = rows.find((row) => row.id === id)!;
    return classifyError({ name: code, message });
  };
  const arn = 'arn:aws:iam::111122223333:instance-profile/web-profile';
  expect(classify('asg-profile-name')).toEqual({ kind: 'propagation', profile: 'web-profile' });
  expect(classify('profile-no-roles')).toEqual({ kind: 'propagation', profile: arn });
  expect(classify('lc-profile-arn')).toEqual({ kind: 'propagation', profile: arn });
  expect(classify('no-eni-created')).toEqual({ kind: 'tags-unsupported', resourceType: 'network-interface' });
  expect(classify('govcloud-tag-on-create')).toEqual({ kind: 'tags-unsupported' });
});

test('takes any thrown value', () => {
  fc.assert(
    fc.property(fc.anything({ withNullPrototype: true, withBigInt: true }), (value) => {
      expect(classifyError(value)).toEqual({ kind: 'other' });
    }),
    { seed: 1, numRuns: 300 },
  );
});

// If the classifier were quadratic, this would take minutes.
test.each([' ', 'group ', 'cannot specify tags for ', 'Value ('])('reads megabytes of %j', (part) => {
  expect(
    classifyError({ name: 'ValidationError', message: `x${part.repeat(Math.ceil(2_000_000 / part.length))}x` }),
  ).toEqual({ kind: 'other' });
});

test("the plugin's texts keep the answers that they had before it knew them", () => {
  const kinds = races
    .filter(({ id }) => !id.endsWith('-with-no-write'))
    .map(({ id, code, message }) => [id, classifyError({ name: code, message }).kind]);
  expect(Object.fromEntries(kinds.filter(([, kind]) => kind !== 'other'))).toEqual({
    'a-new-policy-that-is-not-attached': 'not-found',
    'iam-attach-no-policy': 'not-found',
    'spot-request-id-not-found': 'not-found',
    'address-new-allocation': 'not-found',
    'ingress-new-group': 'not-found',
    'route-new-table': 'not-found',
    'route-eni-as-gateway': 'not-found',
    'stop-new-instance': 'not-found',
  });
});
