import { DescribeInstancesCommand, EC2Client } from '@aws-sdk/client-ec2';
import { createSimulator } from 'aws-settle/testing';

/**
 * Call this on real timers. An SDK without `ignoreConfiguredEndpointUrls` reads the shared configuration files during a
 * process's first request, and a fake clock would run to its deadline meanwhile.
 */
export async function sendFirstRequest() {
  await new EC2Client(createSimulator({ latencyMs: 0 }).clientConfig).send(new DescribeInstancesCommand({}));
}
