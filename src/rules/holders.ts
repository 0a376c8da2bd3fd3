// What can hold a thing that is in use, and how a refusal names its holder.
import { type Kind, kindOf, namesIn, type Wording } from './words.js';

/** The words after which a message names the holder. */
const HELD_BY =
  /(?:(?:in use|used|referenced) by|(?:attached|associated) (?:to|with)|\b(?:has|contains)(?! been| not)|must (?<verb>detach|delete|remove)|while|one or more|at least one)(?<rest> .{1,300})/;
const END_OF_HOLDER =
  /[.;,] |[.(]$|\(| (and|that|which|is|in|on|so|first|before|to|for|from|with|it|but|still|(?<!there )are)\b/;

/** These name no kind. Nor does an interface or an address, since nearly anything may own one. */
const NO_KIND =
  /^(an?|the|all|any|some|one|or|more|another|other|there|are|non|\w+ed|active|existing|dependent|dependency|object|resource|entity|principal|attachment|association|public|address|network|interface|\d+)$/;
const KIND_OF_ID: Record<string, string> = { i: 'instance', ami: 'image' };

export interface Holder {
  /** Any word of its kind. There are none if the refusal does not say. */
  words: Kind;
  names: string[];
  /** What the refusal tells the caller to do with it. */
  verb: string | undefined;
}

export function holderIn(wording: Wording): Holder {
  const { verb, rest = '' } = HELD_BY.exec(wording.message)?.groups ?? {};
  const [phrase = ''] = rest.split(END_OF_HOLDER, 1);
  const names = namesIn(wording, phrase);
  const said = kindOf(phrase).filter((word) => !NO_KIND.test(word));
  return { words: [...said, ...names.flatMap((name) => KIND_OF_ID[name.split('-', 1)[0] ?? ''] ?? [])], names, verb };
}

/** Deleting one of these takes things of other kinds along, as a balancer takes its listeners. */
export const OWNS_OTHERS =
  /(Fleet|SpotInstanceRequest|SpotFleetRequest|ScalingGroup|Nodegroup|ReplicationGroup|JobFlow|Stack|Api|Cluster|Cache|Application|Environment|LoadBalancer|Listener|Service|Instance|Domain|Distribution|Project)s?$/;
/** Only its own delete removes this holder. */
export const HAS_NO_OWNER = 'image';
/** One of these can hold another of its own kind, and no refusal says so. */
export const REFERS_TO_ITS_KIND = 'security group';
/** Here a delete takes nothing along, so each holder is let go by a call that names what it held. */
export const NEVER_CASCADES = 'IAM';

/** Their things run on EC2 instances, or register as instances. */
export const RUNS_INSTANCES =
  /^(EC2|AutoScaling|ECS|EKS|EMR|Batch|ElasticBeanstalk|CloudFormation|Cloud9|Imagebuilder|OpsWorks)$/i;
export const MAY_BE_EC2_INSTANCE = /(?<!(database|db|replication) )\binstances\b|network interface/;

/** These things of EC2's are held by instances and images. All its others are part of a network. */
export const NOT_OF_A_NETWORK = /volume|snapshot|placement group|image/;
/** Too many services can sit in a VPC to list them, so these are the services and the kinds that cannot. */
export const OUTSIDE_NETWORKS =
  /^(SSM|S3|IAM|SQS|SNS|DynamoDB|KMS|SecretsManager|CloudWatch\w*|EventBridge|Scheduler|ECR|ACM|SFN|Kinesis|Cognito\w*|SES\w*|WAF\w*|CloudTrail|Route53) |(Snapshot|Image|KeyPair|Volume|Template|Permission|Policy|Alias|Version|ParameterGroup|TaskDefinition)s?$/i;

/** Things that another service can hold, by their kind, and the operations that let them go. */
export const HELD_ELSEWHERE: [held: RegExp, by: RegExp][] = [
  [/certificate$/, /Listener|LoadBalancer|Domain|Distribution|VpnEndpoint/],
  [/load balancer$/, /VpcLink|VpcEndpointService/],
  [/web acl$/, /Distribution|LoadBalancer|Stage|Api$/],
];
