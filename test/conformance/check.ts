import { type Account, codeOf } from './account.js';
import { QUESTIONS } from './questions.js';
import type { Row } from './row.js';
import { shared, TABLE } from './table.js';

/** Runs the table and the questions, and cleans up whatever happens. `say` gets a line for each result. */
export async function check(aws: Account, say: (line: string) => void = () => {}) {
  const rows: (Row & { seen: string })[] = [];
  const answers: Record<string, string> = {};
  let left: string[];
  aws.say = say;
  aws.task = 'For the first instance';

  async function observe(task: string, run: (aws: Account) => Promise<unknown>) {
    aws.task = task;
    const seen = await run(aws).then((value) => (typeof value === 'object' ? 'ok' : String(value)), codeOf);
    if (!aws.interrupted) await aws.terminateAllBut((await shared(aws).catch(() => undefined))?.id);
    return seen;
  }

  try {
    // Without this instance, such as in an account that has no default VPC, most rows would only repeat its error.
    await shared(aws);
    for (const row of TABLE) {
      const seen = await observe(row.claim, row.run);
      if (aws.interrupted) break;
      rows.push({ ...row, seen });
      say(
        seen === row.expected ? `held    ${row.claim}` : `FAILED  ${row.claim}: expected ${row.expected}, saw ${seen}`,
      );
    }
    for (const [question, run] of Object.entries(QUESTIONS)) {
      const answer = await observe(question, run);
      if (aws.interrupted) break;
      say(`asked   ${question} ${(answers[question] = answer)}`);
    }
  } catch (error) {
    say(aws.interrupted ? 'Interrupted.' : `Stopped by ${codeOf(error)}.`);
  } finally {
    say('Cleaning up. On AWS that can take some minutes.');
    left = await aws.cleanUp();
  }
  return { rows, answers, left };
}
