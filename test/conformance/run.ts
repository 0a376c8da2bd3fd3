// npm run conformance                    on the simulator, in virtual time
// npm run conformance -- --aws IMAGE_ID  on the account and region of your SDK configuration
import { createInterface } from 'node:readline';
import { parseArgs } from 'node:util';
import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts';
import { simulate } from '../bench/measure.js';
import { Account, codeOf, MOST_INSTANCES } from './account.js';
import { check } from './check.js';
import { TABLE } from './table.js';

const say = (line: string) => console.log(line.replace(/\b\d{12}\b/g, 'ACCOUNT'));

async function onAws(imageId: string) {
  const aws = new Account({}, imageId);
  const caller = await new STSClient().send(new GetCallerIdentityCommand()).catch((error) => {
    console.error(
      `Could not find out which account this is (${codeOf(error)}). Check your credentials and region. Nothing was created.`,
    );
    process.exit(2);
  });
  // Not on standard output, which is the report.
  console.error(`This will use account ${caller.Account}, as ${caller.Arn}.`);
  say(`In ${await aws.ec2.config.region()}, this will create and then delete, all named ${aws.prefix}:
- t3.micro or t4g.micro instances of ${imageId} in the default VPC, at most ${MOST_INSTANCES} at a time, and instant fleets of one;
- about ten roles that allow nothing, with their profiles and policies;
- security groups, a key pair, launch templates, and Auto Scaling groups with no instances, some of which it refreshes.
It should take about ten minutes and cost a few cents. AWS may add its service-linked roles for fleets and for Auto
Scaling, which stay. Ctrl-C stops it, and it still cleans up.
Type yes to go on.`);
  let answer = '';
  for await (answer of createInterface(process.stdin)) break;
  process.stdin.destroy();
  if (answer.trim().toLowerCase() !== 'yes') {
    say('Nothing was created.');
    process.exit(2);
  }
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => (aws.interrupted = true));
  // If Ctrl-C has also ended a program that reads our output, the clean-up must still run.
  process.stdout.on('error', () => {});
  return check(aws, say);
}

const { values, positionals } = parseArgs({
  options: { aws: { type: 'boolean' } },
  allowPositionals: true,
  strict: false,
});
if (
  Object.keys(values).length !== positionals.length ||
  (positionals.length > 0 && !(values.aws && /^ami-/.test(positionals[0])))
) {
  console.error('Usage: npm run conformance, or npm run conformance -- --aws IMAGE_ID (an AMI in your region)');
  process.exit(2);
}
const { rows, left } = values.aws
  ? await onAws(positionals[0])
  : (await simulate({ launchLimit: undefined }, (_, config) => check(new Account(config, 'ami-12345678'), say)))!;

const held = rows.filter(({ seen, expected }) => seen === expected).length;
say(left.length > 0 ? `Could not remove: ${left.join(', ')}.` : 'Everything was removed.');
say(
  `${held} of ${TABLE.length} assumptions held${rows.length < TABLE.length ? `, and ${TABLE.length - rows.length} were not tried` : ''}.`,
);
process.exitCode = held === TABLE.length && left.length === 0 ? 0 : 1;
