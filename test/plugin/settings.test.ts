// The plugin's own options.
import { getSettlePlugin } from 'aws-settle';
import { describe, expect, test } from 'vitest';
import { type ErrorText, services } from '../support/services.js';
import { refusal, useVirtualTime } from '../support/world.js';

useVirtualTime();

const INSTANCE = 'i-0123456789abcdef0';
const ROLE = 'arn:aws:iam::111122223333:role/example-role';
const NAMES = {
  FunctionName: 'example-function',
  Bucket: 'new-bucket',
  Key: 'k',
  RoleArn: ROLE,
  InstanceIds: [INSTANCE],
  AutoScalingGroupName: 'web',
};
const NEW_WIDGET = ['Widgets.CreateWidget', { name: 'w' }] as const;
const NO_WIDGET = refusal('ResourceNotFoundException', 'Widget w not found');
const UNDER_WAY = refusal('ConflictException', 'Another operation is in progress.');

describe("users' rules", () => {
  const denied = refusal('AccessDenied', 'User: me is not authorized to perform: s3:GetObject', 403);
  test.each([
    [{ code: 'AccessDenied' }, true],
    [{ code: /denied/gi, operation: /^Get/y, message: /s3:\w+/g }, true],
    [{ code: 'AccessDenied', operation: 'GetObjectCommand', message: 'not authorized' }, true],
    [{ code: 'Access' }, false],
    [{ code: 'AccessDenied', operation: 'Get' }, false],
    [{ code: 'AccessDenied', message: 'explicit deny' }, false],
  ])('%o holds: %s', async (rule, expected) => {
    const { retries } = services({ rules: [rule] });
    expect(await retries('S3.GetObject', NAMES, denied)).toEqual(expected);
    expect(await retries('S3.GetObject', NAMES, denied)).toEqual(expected);
  });

  test.each(['S3.GetObject', 'EC2.RunInstances'])('last a minute, or retryForMs, on %s', async (name) => {
    const seconds = async (retryForMs?: number) =>
      (await services({ rules: [{ code: 'AccessDenied', retryForMs }] }).call(name, NAMES, () => denied)).ms / 1000;
    expect(await seconds()).toBeCloseTo(61, -0.6);
    expect(await seconds(5000)).toBeCloseTo(5.5, -0.3);
  });

  test('do not repeat a server error', async () => {
    const { requests } = await services({ rules: [{ code: /./ }] }).call('KMS.CreateKey', {}, () =>
      refusal('Oops', '', 500),
    );
    expect(requests).toBe(3);
  });

  test.each([
    [{ code: 'a' }, 'options.rules'],
    [['AccessDenied'], 'options.rules[0]'],
    [[{}], 'options.rules[0].code'],
    [[{ code: 403 }], 'options.rules[0].code'],
    [[{ code: 'a' }, { code: 'a', message: '' }], 'options.rules[1].message'],
    [[{ code: 'a', retryForMs: '60' }], 'options.rules[0].retryForMs'],
    [[{ code: 'a', retryFor: 60 }], 'options.rules[0].retryFor'],
  ])('%j is refused at %s', (rules, path) => {
    expect(() => getSettlePlugin({ rules } as never)).toThrow(`- ${path}: `);
  });
});

test("`infer: false` leaves the listed rules and the user's", async () => {
  const aws = services({ infer: false, rules: [{ code: 'Mine' }] });
  await aws.write(...NEW_WIDGET);
  const get = (refused: ErrorText) => aws.retries('Widgets.GetWidget', { name: 'w' }, refused);
  expect({
    notFound: await get(NO_WIDGET),
    underWay: await get(UNDER_WAY),
    own: await get(refusal('Mine', '')),
    listed: await aws.retries('KMS.CreateKey', {}, refusal('MalformedPolicyDocumentException', 'invalid principals')),
  }).toEqual({ notFound: false, underWay: false, own: true, listed: true });
});

test.each([{ infer: 'no' }, { teardownTimeoutMs: -1 }, { teardownTimeoutMs: '5' }])(
  'the option %j is refused',
  (options) => {
    expect(() => getSettlePlugin(options as never)).toThrow(`options.${Object.keys(options)[0]}`);
  },
);
