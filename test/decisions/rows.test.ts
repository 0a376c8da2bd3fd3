// Each row is decided as it expects, by the replay and through a real client alike.
import { expect, onTestFinished, test, vi } from 'vitest';
import { LISTED_RULES } from '../../src/rules/listed.js';
import * as naming from '../../src/rules/naming.js';
import { services } from '../support/services.js';
import { useVirtualTime } from '../support/world.js';
import { differenceIn, replay } from './replay.js';
import { allRows, clientOf, type Row } from './rows.js';

useVirtualTime();

const rows = allRows();

test('each row has an id of its own, and a source', () => {
  expect(rows.filter(({ id, source }, i) => !source || rows.findIndex((row) => row.id === id) < i)).toEqual([]);
});

test('each listed rule has a row with a real source', () => {
  const used = rows.filter(({ source }) => !source.includes('model-recalled')).map((row) => replay(row).refusal.listed);
  // Two clients may share a rule's text.
  const text = (rule) => String([rule?.code, rule?.message, rule?.reasons, rule?.operation]);
  expect(LISTED_RULES.filter((rule) => !used.map(text).includes(text(rule)))).toEqual([]);
});

test('a rule that waits after a write says what the two must share', () => {
  expect(LISTED_RULES.filter(({ wait, sharing }) => wait === 'after' && !sharing?.length)).toEqual([]);
});

async function isRetried(row: Row) {
  const aws = services(row.options);
  const config = { credentials: { accessKeyId: 'test', secretAccessKey: 'test' } };
  for (const call of row.before ?? [])
    await aws.write(`${clientOf(call)}.${call.operation}`, call.input, call.output, config);
  // The SDK makes three attempts on a throttle or a 5xx by itself.
  await aws.call(`${clientOf(row)}.${row.operation}`, row.input, (count) => count <= 3 && row, {}, config);
  return aws.events.some(({ type }) => type === 'retry');
}

test.each(rows)('$id', async (row) => {
  expect(differenceIn(row)).toBeUndefined();
  expect(await isRetried(row)).toBe(replay(row).rule !== undefined);
});

test.each(rows.filter(({ rule }) => /^listed-(after|teardown|job)$/.test(rule ?? '')))(
  '$id, even if its writes are taken for data',
  async (row) => {
    const isWrite = vi.spyOn(naming, 'isWrite').mockReturnValue(false);
    onTestFinished(() => isWrite.mockRestore());
    expect(await isRetried(row)).toBe(true);
    expect(isWrite).toHaveBeenCalled();
  },
);
