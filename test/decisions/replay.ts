// Runs a row through the plugin's memory and its decision, with no client.
import { decide } from '../../src/plugin/decide.js';
import { isAroundLaunch } from '../../src/plugin/launch-calls.js';
import { isNoted, latestSerial, Memory } from '../../src/plugin/memory.js';
import { readRefusal } from '../../src/plugin/refusal.js';
import { onlyReads } from '../../src/rules/naming.js';
import { failureOf } from '../../src/sdk/failure.js';
import { now } from '../../src/util/clock.js';
import { type Call, clientOf, type Row } from './rows.js';

const placeOf = (call: Call) => ({
  service: clientOf(call),
  region: 'us-east-1',
  account: undefined,
  accessKeyId: 'test',
});

export function replay(row: Row) {
  const { operation, input = {}, status = 400, code, message, options = {} } = row;
  const memory = new Memory();
  const noted = (row.before ?? []).map((call) => {
    if (!isNoted(clientOf(call), call.operation)) return undefined;
    memory.note(call.operation, placeOf(call), call.input ?? {}, call.output ?? {});
    return memory.writes(placeOf(call), () => true)[0];
  });
  const failure = failureOf({ name: code || 'Unknown', message, $metadata: { httpStatusCode: status } });
  const context = { clientName: `${clientOf(row)}Client`, commandName: `${operation}Command` };
  const refusal = readRefusal(operation, placeOf(row), input, failure, isAroundLaunch(context));
  const decision = decide(refusal, memory, options, { at: now(), startedAfter: latestSerial() });
  // A write that may have been carried out is never repeated.
  const ground =
    decision.wait && (failure.type === 'refused' || onlyReads(operation)) ? decision.grounds[0] : undefined;
  return { refusal, noted, decision, rule: ground?.rule, seconds: (ground?.ms ?? 0) / 1000 };
}

/** Says how a row's decision differs from the expected one, if it does. */
export function differenceIn(row: Row) {
  const { refusal, rule, seconds } = replay(row);
  const { expect = 'fail' } = row;
  const seen = rule ? `it waits ${seconds} s, by ${rule}` : 'it does not wait';
  if (expect === 'retry-if-expected') {
    const options = { ...row.options, expect: ['busy'] as const };
    return rule ? `expected no wait without expect, but ${seen}` : differenceIn({ ...row, expect: 'retry', options });
  }
  if (expect !== 'look-alike' && expect.startsWith('retry') !== Boolean(rule)) return `expected ${expect}, but ${seen}`;
  if ((row.rule ?? rule) !== rule) return `expected a wait by ${row.rule}, but ${seen}`;
  if ((row.seconds ?? seconds) !== seconds) return `expected ${row.seconds} s, but ${seen}`;
  if (row.sign && !refusal.signs.has(row.sign as never)) return `expected the sign ${row.sign}`;
  return undefined;
}
