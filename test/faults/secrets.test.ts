// No secret leaves the request, however AWS quotes it, and none changes a decision.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { NEW_ROLE, ROLE, services } from '../support/services.js';
import { refusal, useVirtualTime } from '../support/world.js';
import { holds, ON_SEEDS } from './seeds.js';

useVirtualTime();

/** Each secret has this in it, among words that rules look for and characters that JSON escapes. */
const MARK = 'hunter2';
const parts = fc.array(
  fc.constantFrom(
    'credentials',
    'ROLE',
    'is in progress',
    'not found',
    'already exists',
    'cannot be assumed by Lambda',
    '"',
    "'",
    '\\',
    '\n',
    ' ',
    '<',
    'é',
    '.*',
  ),
  { maxLength: 3 },
);
const secret = fc.tuple(parts, parts).map(([before, after]) => [...before, MARK, ...after].join(''));

const QUOTES: Record<string, (Variables: Record<string, string>) => string> = {
  json: (Variables) => JSON.stringify(Variables),
  'json in json': (Variables) => JSON.stringify(JSON.stringify(Variables)),
  'json with escapes': (Variables) =>
    JSON.stringify(Variables).replace(/[<'é]/g, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, '0')}`),
  pairs: (Variables) =>
    `{${Object.entries(Variables)
      .map((pair) => pair.join('='))
      .join(', ')}}`,
  quoted: (Variables) =>
    Object.values(Variables)
      .map((value) => `'${value}'`)
      .join(', '),
};

const scenario = fc.record({
  Variables: fc.dictionary(fc.constantFrom('DB_PASSWORD', 'GOOGLE_CREDENTIALS', 'ROLE'), secret, {
    minKeys: 1,
    noNullPrototype: true,
  }),
  words: fc.constantFrom(
    ...'The role defined for function cannot be assumed by Lambda'.split(' '),
    'cannot be assumed',
    ROLE,
  ),
  quote: fc.constantFrom(...Object.keys(QUOTES)),
  isRace: fc.boolean(),
});

test('a secret that AWS quotes reaches no event, and changes no decision', ON_SEEDS, async () => {
  const property = fc.asyncProperty(scenario, async ({ Variables, words, quote, isRace }) => {
    const aws = services({ timeoutMs: 2000 });
    await aws.write(...NEW_ROLE);
    const opening = isRace
      ? 'The role defined for the function cannot be assumed by Lambda.'
      : 'The variables are too large.';
    const refused = refusal(
      'InvalidParameterValueException',
      `${opening} String measured: ${QUOTES[quote](Variables)}`,
    );
    const input = { Role: ROLE, Environment: { Variables: { ...Variables, PLATFORM: words } } };
    const { error, requests } = await aws.call('Lambda.CreateFunction', input, () => refused);
    expect(requests > 1).toBe(isRace);
    expect(JSON.stringify(aws.events)).not.toContain(MARK);
    expect(error.message).toBe(refused.message);
  });
  await holds(property);
});
