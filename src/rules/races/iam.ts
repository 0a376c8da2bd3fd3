import { github, type Race } from './rule.js';

const EVENTUAL = 'https://docs.aws.amazon.com/IAM/latest/UserGuide/troubleshoot.html';

export const IAM: Race[] = [
  {
    about: 'A new principal in a trust policy',
    wait: 'a-minute',
    code: /^MalformedPolicyDocument$/,
    // A mistyped service, or a statement with no principal, gets the same opening words.
    message: /Invalid principal in policy(\.?$|.*\barn:)/i,
    source: github('opstrace/opstrace/issues/88'),
  },
  {
    about: 'A new role, profile or user is not found',
    wait: 'if-new',
    code: /^NoSuchEntity$/,
    subjects: [
      { thing: 'role', inMessage: /^(?:The role with name|Role) (\S+) (?:cannot be|not) found/gi },
      { thing: 'profile', inMessage: /^Instance Profile (\S+) (?:cannot be|not) found/gi },
      { thing: 'user', inMessage: /^The user with name (\S+) cannot be found/gi },
    ],
    source: EVENTUAL,
  },
  {
    about: 'A new policy is not found',
    wait: 'if-new',
    code: /^NoSuchEntity$/,
    // There it means that the policy is not attached.
    operation: /^(?!Detach)/,
    subjects: [
      { thing: 'policy', inMessage: /^(?:Scope ARN:|Policy) (arn:\S+) (?:does not exist|(?:was )?not found)/gi },
    ],
    source: EVENTUAL,
  },
  {
    about: 'Another change is under way',
    wait: 'passes',
    code: /^(ConcurrentModification|EntityTemporarilyUnmodifiable)$/,
    source: 'https://docs.aws.amazon.com/IAM/latest/APIReference/API_CreateRole.html',
  },
];

export const STS: Race[] = [
  {
    about: 'A new role cannot be assumed',
    wait: 'if-new',
    code: /^AccessDenied$/,
    message: /not authorized to perform:? sts:(AssumeRole|TagSession|SetSourceIdentity)(?!.*explicit deny)/i,
    subjects: [{ thing: 'role', at: 'input.RoleArn' }],
    source: github('boto/boto3/issues/1216'),
  },
];

export const KMS: Race[] = [
  {
    about: 'A new principal in a key policy or a grant',
    wait: 'a-minute',
    code: /^(MalformedPolicyDocument|InvalidArn)$/,
    message: /invalid principals?|does not refer to a valid principal/i,
    source: github('awslabs/minimum-viable-dataspace-on-aws/issues/5'),
  },
  {
    about: 'A new key or alias is not found',
    wait: 'if-new',
    code: /^NotFound$/,
    subjects: [
      { thing: 'alias', inMessage: /^Alias '?\S*?(alias\/[\w/-]+)/gi },
      { thing: 'key', inMessage: /^(?:Key|Invalid keyId) '?(?:\S*key\/)?([\w-]+)/gi },
    ],
    source: github('boto/botocore/issues/2107'),
  },
];
