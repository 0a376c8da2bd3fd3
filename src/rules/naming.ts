// How AWS names its operations, fields and ids, which is nearly all that the plugin knows of a service.
import { type Kind, kindOf, wordsOf } from './words.js';

/** `AddRoleToInstanceProfile` is `add` and `['role']`, and `ScheduleKeyDeletion` is `delete` and `['key']`. */
export function readOperation(operation: string): { verb: string; noun: Kind } {
  const plain = operation
    .replace(/^(Batch|Admin|Transact)(?=[A-Z])|V\d$/g, '')
    .replace(/^Schedule(\w+)Deletion$/, 'Delete$1')
    .replace(/^RestoreFrom(\w+)Snapshot$/, 'Restore$1')
    .replace(/(?<=[a-z])(To|From|In|For|With|By)[A-Z].*/, '');
  return { verb: wordsOf(plain)[0] ?? '', noun: kindOf(plain).slice(1) };
}

export const onlyReads = (operation: string): boolean =>
  /^(Batch|Admin|Transact)?(Describe|Get|List|Head|Query|Scan|Search|Lookup)/.test(operation);

export const CREATES =
  /^(create|run|request|allocate|register|import|copy|upload|publish|restore|provision|launch|clone|send)$/;
export const DELETES = /^(delete|terminate|deregister|release|cancel|destroy|deprovision|abort)$/;
export const DETACHES = /^(detach|disassociate|remove|revoke|unassign|unsubscribe|unregister)$/;
export const ATTACHES = /^(attach|associate|add|put|register)$/;
export const UPDATES = /^(update|modify|replace|set)$/;
export const REPLACES = /^(put|update|modify|replace|set|reset)$/;
export const STARTS_OR_STOPS = /^(start|stop)$/;
export const WORKS_WHEN_STOPPED = /^(start|delete)$/;
const CHANGES_NOTHING =
  /^(assume|invoke|generate|receive|retrieve|decode|test|validate|simulate|check|verify|select|filter|untag|tag)$/;

/** These let another service use a thing. A queue's or a topic's policy is one of its attributes. */
export const GRANTS = /^(Add|Put|Set|Create)\w*(Permission|Policy|Grant|Acl)$|^Set(Queue|Topic)Attributes$/;
/** These change a managed policy, and so any role that has it. */
export const CHANGES_POLICY = /^(Create|SetDefault)PolicyVersion$/;
/** In CloudWatch Logs' API reference, this lets other services write to the whole account. */
export const SETS_SERVICE_POLICY = 'PutResourcePolicy';
export const MAKES_LINKED_ROLE = 'CreateServiceLinkedRole';
/** A stopped task is gone, unlike a stopped instance. ECS's API reference gives it 30 s, and it holds its cluster till then. */
export const ENDS_ITS_THING = 'StopTask';
/** Matches the summary of a delete that set a field such as `ForceDelete`. */
export const FORCED = / Force/i;
/** The kinds that have a size, and give up instances or tasks when it shrinks. */
export const SCALED = /^(group|service)$/;

/**
 * What a service carries, as opposed to what it is made of: a bare item or message, or any sort that is put or sent. An
 * ops item is created, and is no data. These read the verb and the noun.
 */
const DATA = [
  /^\w+ (item|object|message|record|event|part|data)( visibility)?( batch)?$/,
  /^(put|send|post|upload|publish) .*\b(item|object|message|record|event|part|data|batch)$/,
  / tag$/,
];
/** Without a noun, most verbs work on data, as in Encrypt or Publish. */
const WRITES_WITHOUT_NOUN = [/^(create|restore|subscribe)$/, DELETES, ATTACHES, DETACHES, UPDATES];

export function isWrite(operation: string): boolean {
  const { verb, noun } = readOperation(operation);
  if (noun.length === 0) return WRITES_WITHOUT_NOUN.some((pattern) => pattern.test(verb));
  const words = [verb, ...noun].join(' ');
  return !onlyReads(operation) && !CHANGES_NOTHING.test(verb) && !DATA.some((pattern) => pattern.test(words));
}

/** These calls need their thing to exist, so a refusal that names no kind is about the thing in their name. */
export const needsItsNoun = (verb: string, noun: Kind): boolean =>
  /^(get|describe|head|delete|remove|update|modify|detach|disassociate|revoke|deregister|cancel)$/.test(verb) &&
  !/^(item|record|tag|attribute|summary|status|detail)$/.test(noun.at(-1) ?? 'item');

/** The fields that hold a name, an id, an ARN or a URL. */
export const NAMING = /(^(name|id|arn|url|identifier)|Name|Id|ID|Arn|ARN|Url|URL|Identifier)s?$/;
export const NAMING_ALONE = /^(S3)?Bucket$|^(cluster|service|PublicIp)$/;
export const SECRET_FIELD = /External|Token|Password|Session|Presigned|^Value$|^Secret(String)?$/i;
export const FIELD_SUFFIX = new RegExp(`${NAMING.source}|(Number|List)$`);
/** It holds a thing's name after a rename. */
export const RENAMING = /^[Nn]ew(?=[A-Z])/;
/** A field that only wraps the thing. */
export const WRAPPER = /^(Summary|Details?|Metadata|Result)$/i;

// These match the key of a field; see plugin/fields.ts.
export const PARENT = /(^| )(api|cluster|database|table|function|application|pool|domain|bus|log group)$/;
export const KEY = /^(username|http method|status code|base path|value|resource)$/;
/** Even in a read or a delete, these do not say which thing is meant: SSM's DocumentFormat, Lambda's RevisionId, IfMatch. */
export const NO_ADDRESS = /(format|revision|match)$/;
/** This list is one address, in which the order counts, as Glue's API reference says of a partition's values. */
export const ORDERED = 'value';
/** In Secrets Manager's API reference, a version has only the labels that a write gave it. */
export const LABEL = /^(version stage|qualifier)$/;
/** The value that a label has if a write gives none. */
export const DEFAULT_VERSION = /^(\$|AWSCURRENT$)/;

/** The ids in a reply that are of no new thing. */
export const NOT_NEW = /^(revision|request|owner)$/;
/** What an EC2 call may make besides the thing in its name. */
export const BY_PRODUCT = /^(Instance|NetworkInterface|Volume|SpotInstanceRequest)Ids?$/;

export const isArn = (text: string): boolean => text.startsWith('arn:');
export const isIamArn = (text: string): boolean => /^arn:[\w-]+:(iam|sts):/.test(text);
export const iamArnsIn = (text: string): string[] =>
  text.match(/arn:[\w-]{1,20}:iam::\d{12}:[\w+=,.@/-]{1,600}/g) ?? [];

export const isEc2Id = (text: string): boolean =>
  /^([a-z]{1,12}(-[a-z]{1,8})?-[\da-f]{8,17}|(i|sg|subnet|ami|snap)-[\da-f]+)$/.test(text);

/** An ARN or an id like EC2's means one thing, whichever service it is given to. */
export const isUnique = (text: string): boolean => isArn(text) || isEc2Id(text);

/** No identifier is this long, spans lines, or is a URL with a signature or a password in it. */
export const looksLikeIdentifier = (value: string): boolean =>
  value !== '' && value.length <= 300 && !/[\r\n]|:\/\/.*[?@]/.test(value);
export const looksLikeName = (value: string): boolean => /^[\w./:@-]{1,300}$/.test(value) && /[a-z]/.test(value);

export interface Arn {
  service: string;
  region: string;
  account: string;
  /** Empty where the ARN has only a name, as a bucket's has. */
  kind: Kind;
  /** The plain names that it may stand for. */
  names: string[];
}

export function readArn(arn: string): Arn {
  const [, , service = '', region = '', account = '', ...rest] = arn.replace(/:(\$LATEST|\*)$/, '').split(':');
  const resource = rest.join(':');
  const [type = '', ...parts] = resource.split(/[:/]/);
  if (parts.length === 0) return { service, region, account, kind: [], names: [resource] };
  if (type === 'assumed-role') return { service, region, account, kind: ['role'], names: parts.slice(0, 1) };
  // An IAM name follows a path. Other names may hold slashes themselves, as an alias's or a log group's does.
  const names = service === 'iam' ? parts.slice(-1) : [resource, resource.slice(type.length + 1)];
  return { service, region, account, kind: wordsOf(type), names };
}

export const IDENTITIES = ['role', 'profile', 'user'];

/** The kinds of identity that a field or a message may mean, by their last word. */
export function identitiesMeantBy(words: string): string[] {
  if (/role/i.test(words)) return ['role', 'profile'];
  if (/profile/i.test(words)) return ['profile'];
  return /user|principal/i.test(words) ? IDENTITIES : [];
}

/** Their names hold in every region. */
export const GLOBAL = /^(IAM|S3|Route53|CloudFront|Organizations)$/i;
/** Other services refer to these services' things by their plain names. */
export const NAMED_ELSEWHERE = /^(EC2|S3|KMS)$/;
