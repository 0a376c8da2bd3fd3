// Each pattern of the inference has a text that only it matches.
import { expect, test } from 'vitest';
import { read } from '../../src/rules/classify.js';
import { isNotFound } from '../../src/rules/missing.js';
import { SIGNS, signsIn } from '../../src/rules/signs.js';
import { readWording } from '../../src/rules/words.js';
import errors from '../data/aws-errors.json' with { type: 'json' };
import races from '../decisions/listed-texts.json' with { type: 'json' };
import texts from '../decisions/signs.json' with { type: 'json' };

// That sign has the patterns of two others.
test.each(Object.entries(SIGNS).filter(([sign]) => sign !== 'says-in-use'))(
  'each pattern of %s has a text that needs it',
  (sign, patterns) => {
    const wordings = texts
      .filter((text) => text.sign === sign && text.source !== 'model-recalled')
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

test('whatever the functions retry as not found, the plugin and the waits take for not found too', () => {
  const retried = [...errors, ...races]
    .map(({ code, message }) => ({ name: code, message }))
    .filter((error) => read(error).reason === 'not-found');
  expect(retried.length).toBeGreaterThan(15);
  expect(retried.filter((error) => !isNotFound(error))).toEqual([]);
});
