// A launch with a profile that never arrives, under the fake timers of node:test.
import { mock } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { EC2Client } from '@aws-sdk/client-ec2';
import { runInstances } from 'aws-settle';
import { createSimulator } from 'aws-settle/testing';
import { sendFirstRequest } from './first-request.js';

await sendFirstRequest();
mock.timers.enable({ apis: ['setTimeout', 'Date'] });
const input = { ImageId: 'ami-12345678', MinCount: 1, MaxCount: 1, IamInstanceProfile: { Name: 'web' } };
let name;
runInstances(new EC2Client(createSimulator().clientConfig), input).catch((error) => (name = error.name));
while (!name && Date.now() < 400_000) {
  await setImmediate();
  mock.timers.tick(50);
}
console.log(`${name} after ${Math.floor(Date.now() / 10_000)} tens of seconds`);
