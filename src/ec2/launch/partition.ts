import { type Client, hasCustomEndpoint, regionOf } from '../../sdk/client.js';

/** The SDK keeps its own table in internal packages. */
const PARTITIONS: [region: RegExp, partition: string][] = [
  [/^(us|eu|ap|sa|ca|me|af|il|mx)-[a-z]+-\d+$/, 'aws'],
  [/^cn-/, 'aws-cn'],
  [/^us-gov-/, 'aws-us-gov'],
  [/^us-iso-/, 'aws-iso'],
  [/^us-isob-/, 'aws-iso-b'],
  [/^eu-isoe-/, 'aws-iso-e'],
  [/^us-isof-/, 'aws-iso-f'],
  [/^eusc-/, 'aws-eusc'],
];

export const partitionOf = (region: string | undefined): string | undefined =>
  PARTITIONS.find(([pattern]) => pattern.test(region ?? ''))?.[1];

/** Only the commercial partition is known to take tags at launch, always. */
export async function mayNotTakeTags(ec2: Client, signal: AbortSignal): Promise<boolean> {
  const region = await regionOf(ec2, signal);
  return (region !== undefined && partitionOf(region) !== 'aws') || hasCustomEndpoint(ec2, signal);
}
