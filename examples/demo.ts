// Runs provision.ts.
//
//   npm start                                  on the simulator
//   npm start -- --aws ami-0123456789abcdef0   on the account and region of your SDK configuration
import { randomUUID } from 'node:crypto';
import { parseArgs } from 'node:util';
import { EC2Client, RunInstancesCommand } from '@aws-sdk/client-ec2';
import { createSimulator } from 'aws-settle/testing';
import { provision } from './provision.js';

const { values, positionals } = parseArgs({ options: { aws: { type: 'boolean' } }, allowPositionals: true });
if (positionals.length !== (values.aws ? 1 : 0)) {
  console.error('Usage: npm start, or npm start -- --aws IMAGE_ID (an x86-64 AMI in your region)');
  process.exit(2);
}
const [ImageId = 'ami-12345678'] = positionals;
const name = `aws-settle-demo-${randomUUID().slice(0, 8)}`;

const delays = {
  propagationMs: 3000,
  iamDelayMs: 300,
  idDelayMs: 300,
  volumeDelayMs: 300,
  bootMs: 2000,
  releaseMs: 1500,
};
const china = { region: 'cn-north-1', tagsAtLaunch: 'refused', latencyMs: 40, ...delays } as const;

if (values.aws) {
  console.log(
    `On AWS, in ${await new EC2Client().config.region()}. This costs money until it has cleaned up, and needs a default VPC.`,
  );
} else {
  console.log('On the simulator, as a cn-north-1 that refuses tags at launch. No AWS account is used.');
  const ec2 = new EC2Client(createSimulator({ ...china, profiles: [name] }).clientConfig);
  await ec2
    .send(new RunInstancesCommand({ ImageId, MinCount: 1, MaxCount: 1, IamInstanceProfile: { Name: name } }))
    .catch((error: Error) => console.log(`With a new profile, the plain SDK call fails: ${error.message}\n`));
}
console.log(`The script will create, and then delete, all named ${name}: a role, an instance profile,`);
console.log('a security group, 2 t3.micro instances, a launch template and a group of 1.\n');

// Ctrl-C ends the waiting, and the teardown still runs.
const interrupt = new AbortController();
process.on('SIGINT', () => interrupt.abort());
try {
  await provision(name, ImageId, values.aws ? {} : createSimulator(china).clientConfig, interrupt.signal);
} catch (error) {
  console.error(`Failed; look for anything still named ${name}: ${String(error)}`);
  process.exitCode = 1;
}
