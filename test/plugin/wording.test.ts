// Every pattern of the inference has a text, and every veto stops a wait that a write would explain.
import { describe, expect, test } from 'vitest';
import { isNotFound } from '../../src/rules/missing.js';
import { read } from '../../src/rules/classify.js';
import { SIGNS, signsIn } from '../../src/rules/signs.js';
import { readWording } from '../../src/rules/words.js';
import errors from '../data/aws-errors.json' with { type: 'json' };
import races from '../data/aws-races.json' with { type: 'json' };
import texts from '../data/aws-wording.json' with { type: 'json' };
import { NEW_ROLE, ROLE } from '../support/other-services.js';
import { firstDecision, services } from '../support/services.js';
import { refusal, useVirtualTime } from '../support/world.js';

useVirtualTime();

test.each(texts)('$code $message reads as $sign', async ({ sign, code, message }) => {
  const decision = firstDecision();
  await services({ propagationTimeoutMs: 0 }).call('Widgets.GetWidget', {}, () => ({ code, message }));
  expect(decision().signs).toContain(sign);
});

// That sign has the patterns of two others.
test.each(Object.entries(SIGNS).filter(([sign]) => sign !== 'says-in-use'))(
  'each pattern of %s has a text that needs it',
  (sign, patterns) => {
    const wordings = texts
      .filter((text) => text.sign === sign)
      .map(({ code, message }) => readWording({ name: code, message }));
    const unneeded = [...patterns].filter((pattern, i) => {
      patterns.splice(i, 1);
      const isNeeded = wordings.some((wording) => !signsIn(wording).includes(sign as never));
      patterns.splice(i, 0, pattern);
      return !isNeeded;
    });
    expect(unneeded).toEqual([]);
  },
);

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

test('whatever the functions retry as not found, the plugin and the waits take for not found too', () => {
  const retried = [...errors, ...races]
    .map(({ code, message }) => ({ name: code, message }))
    .filter((error) => read(error).reason === 'not-found');
  expect(retried.length).toBeGreaterThan(15);
  expect(retried.filter((error) => !isNotFound(error))).toEqual([]);
});
