// Keeps an instance that still matches its request, and reports one that has changed. It runs on the simulator:
//
//   npx tsx examples/keep-instance.ts
import { EC2Client, ModifyVolumeCommand, type RunInstancesCommandInput } from '@aws-sdk/client-ec2';
import { checkInstance, runInstances } from 'aws-settle/ec2';
import { createSimulator } from 'aws-settle/testing';

const aws = createSimulator({ idDelayMs: 200, volumeDelayMs: 200, latencyMs: 20 });
const ec2 = new EC2Client(aws.clientConfig);

// The AMI brings a second volume of its own, which the request does not mention. That is no difference.
const web: RunInstancesCommandInput = {
  ImageId: 'ami-12345678',
  InstanceType: 't3.micro',
  MinCount: 1,
  MaxCount: 1,
  BlockDeviceMappings: [{ DeviceName: '/dev/xvda', Ebs: { VolumeSize: 30 } }],
  TagSpecifications: [{ ResourceType: 'instance', Tags: [{ Key: 'Name', Value: 'web' }] }],
};

async function review(instanceId: string): Promise<void> {
  const { matches, differences, unverified } = await checkInstance(ec2, instanceId, web);
  console.log(matches ? `Keeping ${instanceId}: it matches.` : `${instanceId} has changed:`);
  for (const { path, expected, actual } of differences)
    console.log(`  ${path}: asked for ${expected}, found ${actual}`);
  for (const { path, reason } of unverified) console.log(`  ${path} was not checked. ${reason}`);
}

const { Instances } = await runInstances(ec2, web);
const instanceId = Instances[0]?.InstanceId ?? '';
await review(instanceId);

console.log('Someone grows the root volume.');
const VolumeId = aws.instances()[0]?.BlockDeviceMappings?.[0]?.Ebs?.VolumeId;
await ec2.send(new ModifyVolumeCommand({ VolumeId, Size: 100 }));
await review(instanceId);
