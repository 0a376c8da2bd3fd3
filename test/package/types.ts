// What must compile under `strict`, and what must not. docs.test.ts gives this to the type checker; it is never run.
import {
  type EC2Client,
  type RunInstancesCommandInput,
  type RunInstancesCommandOutput,
  waitUntilImageAvailable,
} from '@aws-sdk/client-ec2';
import type { IAMClient } from '@aws-sdk/client-iam';
import { findInstances, launchFirstAvailable, runInstances, waitFor, waitForInstances, waitUntil } from 'aws-settle';

export async function typed(ec2: EC2Client, iam: IAMClient, input: RunInstancesCommandInput): Promise<unknown> {
  const launched: string[] = (await runInstances(ec2, input)).Instances.map((i) => i.InstanceId);
  const first: string[] = (await launchFirstAvailable([{ client: ec2, input }])).Instances.map((i) => i.InstanceId);
  const waited: string[] = (await waitForInstances(ec2, launched, 'running')).map((i) => i.InstanceId);
  const found: string[] = (await findInstances(ec2, 'key')).map((i) => i.InstanceId);
  const output: RunInstancesCommandOutput = await runInstances(ec2, input);

  const state: string | undefined = (await waitUntil(ec2, waitUntilImageAvailable, { ImageIds: [] })).Images?.[0]
    ?.State;
  // @ts-expect-error -- a wrong key
  await waitUntil(ec2, waitUntilImageAvailable, { ImageIds: [], ImageId: 'ami-1' });
  // @ts-expect-error -- another service's client
  await waitUntil(iam, waitUntilImageAvailable, {});

  const address: string = await waitFor(async () => output.Instances?.[0]?.PublicIpAddress ?? null);
  const yes: true = await waitFor(() => Math.random() > 0.5);
  return [first, waited, found, state, address, yes];
}
