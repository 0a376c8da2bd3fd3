// A second writer: a script with no recent write to a thing overwrites nobody's change to it.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { row } from '../decisions/rows.js';
import { seededRandom } from '../support/random.js';
import { services } from '../support/services.js';
import { refusal, success, useVirtualTime } from '../support/world.js';
import { holds, ON_SEEDS, upTo } from './seeds.js';

useVirtualTime();

const DOCUMENTS = [
  [
    'Lambda.UpdateFunctionConfiguration',
    (FunctionName) => ({ FunctionName, Environment: {} }),
    row('lambda-config-in-progress'),
  ],
  [
    'S3.PutBucketNotificationConfiguration',
    (Bucket) => ({ Bucket, NotificationConfiguration: {} }),
    row('s3-policy-aborted'),
  ],
  ['CloudFormation.UpdateStack', (StackName) => ({ StackName }), row('will-pass-cloud-formation-update-stack')],
] as const;

const scenario = fc.record({
  seed: fc.nat(),
  document: fc.constantFrom(...DOCUMENTS),
  lastsMs: fc.constantFrom(2000, 8000),
  scripts: fc.array(
    fc.record({
      startMs: upTo(6000),
      latencyMs: fc.constantFrom(20, 100, 900),
      /** It makes this many changes at once. */
      changes: fc.constantFrom(1, 1, 2),
      writesElsewhere: fc.boolean(),
    }),
    { minLength: 2, maxLength: 4 },
  ),
});

const after = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

test(
  'scripts that each read a document, add to it and write it, and read again on a conflict, lose nothing',
  ON_SEEDS,
  async () => {
    const property = fc.asyncProperty(
      scenario,
      async ({ seed, document: [name, inputFor, text], lastsMs, scripts }) => {
        Math.random = seededRandom(seed);
        const busy = refusal(text.code, text.message.replace('stack/a/', 'stack/example-function/'), text.status);
        let [stored, freeAt]: [string[], number] = [[], 0];
        const added: string[] = [];

        const ends = scripts.map(async ({ startMs, latencyMs, changes, writesElsewhere }, i) => {
          const aws = services();
          await after(startMs);
          if (writesElsewhere) await aws.send(name, inputFor('other')).sent;
          // Once one of its changes has succeeded, a script has a recent write, and nothing is promised. So it stops there.
          let isDone = false;
          async function add(entry: string) {
            while (!isDone) {
              const next = [...stored, entry];
              const answer = () =>
                Date.now() < freeAt ? busy : void ([stored, freeAt] = [next, Date.now() + lastsMs]);
              try {
                await aws.send(name, inputFor('example-function'), answer, {}, { latencyMs }).sent;
                isDone = added.push(entry) > 0;
              } catch {
                await after(1000 * Math.random());
              }
            }
          }
          await Promise.all(Array.from({ length: changes }, (_, j) => add(`${i}.${j}`)));
        });
        await success(Promise.all(ends));
        expect(added.length).toBeGreaterThanOrEqual(scripts.length);
        expect(stored.toSorted()).toEqual(added.toSorted());
      },
    );
    await holds(property, 0.3);
  },
);
