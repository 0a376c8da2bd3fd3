import { type EC2Client, type RunInstancesCommandInput, RunInstancesRequest$ } from '@aws-sdk/client-ec2';
import { type Call, clientIssues } from '../../core/call.js';
import { type InputIssue, InvalidInputError, issue } from '../../core/errors.js';
import { candidateToken } from '../launch/token.js';
import { readRequest, runIssues } from '../launch/validate.js';
import { about } from './error.js';

/** One way to launch: a client, and so a region, and a whole RunInstances input. */
export interface Candidate {
  client: EC2Client;
  input: RunInstancesCommandInput;
}

function shapeIssues(candidates: unknown): InputIssue[] {
  const fix = 'Give a list like [{ client, input }].';
  if (!Array.isArray(candidates) || candidates.length === 0) return issue('candidates', 'There are none.', fix);
  return Array.from(candidates).flatMap((candidate: unknown, i) => {
    const path = `candidates[${i}]`;
    if (typeof candidate !== 'object' || candidate === null) return issue(path, 'This is not a candidate.', fix);
    return clientIssues((candidate as Candidate).client, 'EC2', `${path}.client`);
  });
}

function tokenClashes(candidates: Candidate[]): InputIssue[] {
  const tokens = candidates.map(({ input }) => input.ClientToken);
  const problem = 'An earlier candidate has this token, and a refusal can bind it.';
  const fix = 'Leave out ClientToken, and give the idempotencyKey option.';
  return tokens.flatMap((token, i) =>
    token && tokens.indexOf(token) < i ? issue(`candidates[${i}].input.ClientToken`, problem, fix) : [],
  );
}

function assertValid(call: Call, issues: InputIssue[]): void {
  if (issues.length === 0) return;
  const [index, ...others] = new Set(issues.map(({ path }) => /^candidates\[(\d+)/.exec(path)?.[1]));
  const error = new InvalidInputError(issues);
  throw index && others.length === 0 ? about(call, Number(index), error) : error;
}

/** Copies and checks every candidate, with one error for all, and gives each its token under the key. */
export async function readCandidates(call: Call, candidates: readonly Candidate[]): Promise<Candidate[]> {
  assertValid(call, shapeIssues(candidates));
  const issues: InputIssue[][] = [];
  const checked = await Promise.all(
    candidates.map(async ({ client, input }, i): Promise<Candidate> => {
      try {
        return { client, input: await readRequest(call, client, RunInstancesRequest$, input, runIssues) };
      } catch (error) {
        if (!(error instanceof InvalidInputError)) throw error;
        const within = (path: string): string => `candidates[${i}].input${path === 'input' ? '' : `.${path}`}`;
        issues[i] = error.issues.map((one) => ({ ...one, path: within(one.path) }));
        return { client, input: {} as RunInstancesCommandInput };
      }
    }),
  );
  assertValid(call, [...issues.flat(), ...tokenClashes(checked)]);

  const key = call.options.idempotencyKey;
  if (key === undefined) return checked;
  return checked.map(({ client, input }, i) => ({
    client,
    input: { ...input, ClientToken: input.ClientToken || candidateToken(key, i) },
  }));
}
