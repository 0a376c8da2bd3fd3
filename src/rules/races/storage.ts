import { github, type Race, type Subject } from './rule.js';

const BUCKET: Subject[] = [
  // A copy has two buckets, and the error says which is missing.
  { thing: 'bucket', at: 'error.BucketName' },
  { thing: 'bucket', at: 'input.Bucket' },
];

export const S3: Race[] = [
  {
    about: 'A new principal in a bucket policy',
    wait: 'a-minute',
    code: /^MalformedPolicy$/,
    message: /Invalid principal in policy/i,
    source: github('aws/aws-sdk-java-v2/issues/1946'),
  },
  {
    about: 'A notification target has a new policy',
    wait: 'a-minute',
    code: /^InvalidArgument$/,
    message: /Unable to validate the following destination/i,
    source: github('pulumi/pulumi-aws/issues/1895'),
  },
  {
    about: 'A new bucket is not found',
    wait: 'if-new',
    code: /^NoSuchBucket$/,
    subjects: BUCKET,
    source: github('hashicorp/terraform-provider-aws/issues/12907'),
  },
  {
    about: 'A new bucket is not found',
    wait: 'if-new',
    // A HEAD reply has no body, so HeadObject says the same of a missing key.
    code: /^NotFound$/,
    operation: /^HeadBucket$/,
    subjects: BUCKET,
    source: 'https://docs.aws.amazon.com/AmazonS3/latest/API/API_HeadBucket.html',
  },
  {
    about: 'A conflicting operation is in progress',
    wait: 'passes',
    code: /^OperationAborted$/,
    source: github('aws/aws-cli/issues/2593'),
  },
];

export const SQS: Race[] = [
  {
    about: 'A queue of that name was just deleted',
    wait: 'passes',
    code: /QueueDeletedRecently$/,
    source: github('hashicorp/terraform-provider-aws/pull/3113'),
  },
  {
    about: 'A new principal in a queue policy',
    wait: 'a-minute',
    code: /^InvalidAttributeValue$/,
    message: /Invalid value for the parameter Policy\b/i,
    source: github('go-to-k/cdkd/issues/839'),
  },
];
