// The one format of a decision row. docs/contributing.md describes it.
import { readdirSync, readFileSync } from 'node:fs';
import type { SettlePluginOptions } from 'aws-settle/plugin';

export interface Call {
  /** The client's name, as in `EKS`, or the end of its package's, as in `auto-scaling`. */
  service: string;
  operation: string;
  input?: object;
  output?: object;
}

export interface Row extends Call {
  id: string;
  /** The calls that succeeded just before, all through one plugin. */
  before?: Call[];
  options?: SettlePluginOptions;
  status?: number;
  code: string;
  message: string;
  /**
   * A `look-alike` is a mistake that nothing tells from a race, so either decision is right. `retry-if-expected` waits
   * only under `expect: ['busy']`. The default is `fail`.
   */
  expect?: 'retry' | 'retry-if-expected' | 'fail' | 'look-alike';
  /** If they are given: the rule that waits, for how long, and a sign that the refusal must have. */
  rule?: string;
  seconds?: number;
  sign?: string;
  source: string;
}

const FOLDER = 'test/decisions';

export const rowsIn = (file: string): Row[] =>
  JSON.parse(readFileSync(file, 'utf8')).map((row, i) => ({ id: `${i}`, operation: 'CreateWidget', ...row }));

export const allRows = () =>
  readdirSync(FOLDER)
    .filter((name) => name.endsWith('.json'))
    .flatMap((name) => rowsIn(`${FOLDER}/${name}`));

/** Near enough to the client's name, since a service's spelling does not matter to a listed rule. */
export function clientOf({ service }: Call) {
  const name = service.replace(/(?:^|-)(.)/g, (_, letter) => letter.toUpperCase());
  return name.length === 3 ? name.toUpperCase() : name;
}

export const row = (id: string) => allRows().find((one) => one.id === id)!;
