// npm run replay -- [FILE.json ...] [ID ...]
// Prints the rows whose decision differs from the expected one, and all about each row that is named.
import { describe } from '../../src/plugin/waits.js';
import { differenceIn, replay } from './replay.js';
import { allRows, clientOf, type Row, rowsIn } from './rows.js';

function explain(row: Row) {
  const { refusal, noted, decision } = replay(row);
  console.log(`${row.id}: ${clientOf(row)}.${row.operation}, ${row.code}: ${row.message}`);
  console.log(`  read as: ${refusal.text}`);
  console.log(`  signs: ${[...refusal.signs].join(', ') || 'none'}`);
  console.log(`  listed rule: ${refusal.listed?.wait ?? 'none'}`);
  for (const [i, call] of (row.before ?? []).entries()) {
    const write = noted[i];
    const things = write?.notes.map(
      ({ effect, kinds, names }) => `${effect} ${kinds[0].join(' ')} ${JSON.stringify(names)}`,
    );
    const all = things && [
      ...things,
      ...(write.frees ? ['may free others'] : []),
      ...(write.listing ? ['listed'] : []),
    ];
    console.log(
      `  ${clientOf(call)}.${call.operation}: ${all ? all.join('; ') || 'noted, with no names' : 'not noted'}`,
    );
  }
  console.log(`  decision: ${describe(decision)}`);
  if (decision.wait && decision.why.length > 0) console.log(`  other rules: ${decision.why.join('; ')}`);
}

const args = process.argv.slice(2);
const [files, ids] = [args.filter((arg) => arg.endsWith('.json')), args.filter((arg) => !arg.endsWith('.json'))];
const rows = (files.length > 0 ? files.flatMap(rowsIn) : allRows()).filter(
  ({ id }) => ids.length === 0 || ids.includes(id),
);
const unknown = ids.filter((id) => !rows.some((row) => row.id === id));
for (const id of unknown) console.error(`There is no row ${JSON.stringify(id)}.`);
if (ids.length > 0) rows.forEach(explain);

const differences = rows.flatMap((row) => [differenceIn(row) ?? []].flat().map((text) => `${row.id}: ${text}`));
console.log(
  [...differences, `${rows.length - differences.length} of ${rows.length} rows are decided as expected.`].join('\n'),
);
process.exitCode = differences.length + unknown.length > 0 ? 1 : 0;
