import { lookAlike, type Rule } from '../rule.js';

export const S3: Rule[] = [
  // aws/aws-sdk-java-v2#1946, pulumi/pulumi-aws#1895
  lookAlike(/^MalformedPolicy$/, /Invalid principal in policy/i),
  lookAlike(/^InvalidArgument$/, /Unable to validate the following destination/i),
  // A bucket's settings spread slowly: hashicorp/terraform-provider-aws#31363, aws/aws-sdk-ruby#1919
  {
    reason: 'propagation',
    code: /^AccessDenied$/,
    message: /^Access Denied|BlockPublic/i,
    operation: /^PutBucket(Policy|Acl)$/,
    after: /^(Put|Delete)PublicAccessBlock /,
  },
  {
    reason: 'propagation',
    code: /^Invalid(Request|BucketState)$/,
    message: /Versioning must be 'Enabled'|must have versioning enabled/i,
    after: /^PutBucketVersioning /,
  },
];
