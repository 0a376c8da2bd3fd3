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
