// Takes one contender through every scenario, or runs the crowds, in a process of its own, and prints the results as JSON.
import { contenders } from './contenders.js';
import { crowds } from './crowds.js';
import { mean, measure } from './measure.js';
import { scenarios } from './scenarios.js';

Error.stackTraceLimit = 0;
const label = process.argv[2];
const results = [];
if (label === 'crowds') {
  for (const { run, peers = {}, seeds = 1 } of crowds) {
    const row = [];
    for (const one of [run, ...(process.argv.includes('--peers') ? Object.values(peers) : [])]) {
      const runs = [];
      for (let seed = 1; seed <= seeds; seed++) runs.push((await one(seed))!);
      row.push(Object.fromEntries(Object.keys(runs[0]).map((key) => [key, mean(runs.map((figures) => figures[key]))])));
    }
    results.push(row);
  }
} else {
  for (const scenario of scenarios) {
    // A peer's large runs are slow to simulate, so it gets only the first seed of those.
    const worlds = label === 'aws-settle' || scenario.launches < 100 ? scenario.worlds : scenario.worlds.slice(0, 1);
    results.push(label !== 'aws-settle' && scenario.alone ? null : await measure(scenario, worlds, contenders[label]));
  }
}
console.log(JSON.stringify(results));
