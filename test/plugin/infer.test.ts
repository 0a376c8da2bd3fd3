// Each veto stops a wait that a write would explain.
import { describe, expect, test } from 'vitest';
import { firstDecision, NEW_ROLE, ROLE, services } from '../support/services.js';
import { refusal, useVirtualTime } from '../support/world.js';

useVirtualTime();

describe('a veto', () => {
  const WIDGET = ['Widgets.CreateWidget', { name: 'w' }] as const;
  const DELETED = ['Widgets.DeleteWidget', { name: 'w' }] as const;
  const RACES = {
    'new-identity': [NEW_ROLE, 'CreateWidget', 'The role cannot be assumed.'],
    'new-key': [
      ['IAM.CreateAccessKey', {}, { AccessKey: { AccessKeyId: 'AKIA' } }],
      'GetWidget',
      'The security token is invalid.',
    ],
    'new-linked-role': [['IAM.CreateServiceLinkedRole', {}], 'CreateWidget', 'Enable a service-linked role.'],
    'new-policy': [['S3.PutBucketPolicy', { Bucket: 'logs' }], 'CreateWidget', 'Could not write to the bucket.'],
    'new-thing': [WIDGET, 'GetWidget', 'Widget w not found.'],
    'busy-thing': [WIDGET, 'StartWidget', 'The widget is not ready.'],
    'still-in-use': [['Widgets.DeleteGadget', { name: 'g' }], 'DeleteWidget', 'The widget is in use.'],
    'will-pass': [WIDGET, 'StartGadget', 'Try again later.'],
    'name-reused': [DELETED, 'CreateWidget', 'The widget is still draining.'],
  } as const;
  const VETOES = {
    final: 'The precondition failed.',
    relayed: 'SQLState: P0001.',
    taken: 'It already exists.',
    malformed: 'A size is required.',
    'lasting-state': 'It has expired.',
    'caller-denied': 'It needs iam:PassRole.',
    'caller-named': 'You are not allowed to.',
    'unknown-credentials': 'The security token is invalid.',
  };
  const MORE = {
    'new-identity': ['malformed', 'caller-denied', 'unknown-credentials'],
    'new-linked-role': ['caller-named'],
    'new-policy': ['malformed', 'caller-named', 'unknown-credentials'],
    'busy-thing': ['lasting-state'],
  };
  const cases = Object.keys(RACES).flatMap((rule) =>
    ['final', 'relayed', ...(rule === 'name-reused' ? [] : ['taken']), ...(MORE[rule] ?? [])].map((veto) => ({
      rule,
      veto,
    })),
  );

  test.each(cases)('$veto stops $rule', async ({ rule, veto }) => {
    const [[written, given, output], operation, message] = RACES[rule];
    const config = { credentials: { accessKeyId: 'AKIA', secretAccessKey: 'dummy' } };
    const decide = async (text: string) => {
      const aws = services();
      await aws.write(written, given, output, config);
      const decision = firstDecision();
      const input = { name: 'w', roleArn: ROLE, bucketName: 'logs' };
      const waits = await aws.retries(`Widgets.${operation}`, input, refusal('BadRequestException', text), config);
      return { waits, rule: decision().rule };
    };
    expect(await decide(message)).toEqual({ waits: true, rule });
    expect(await decide(`${message} ${VETOES[veto]}`)).toEqual({
      waits: false,
      rule: expect.stringContaining(`${rule}: the refusal reads as "${veto}"`),
    });
  });
});

// If a pattern were quadratic in the whole message, this would take minutes.
test.each([' ', 'a', 'A', "'", 'no ', 'cannot delete ', 'arn:', 'in the ', 'policy '])(
  'megabytes of %j are read like any message',
  async (part) => {
    const huge = part.repeat(2_000_000 / part.length);
    const aws = services();
    await aws.write(...NEW_ROLE);
    expect(await aws.retries('Widgets.CreateWidget', { name: huge }, refusal('ValidationException', huge))).toBe(false);
  },
);
