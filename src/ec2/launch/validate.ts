import type {
  EC2Client,
  RequestLaunchTemplateData,
  RunInstancesCommandInput,
  TagSpecification,
} from '@aws-sdk/client-ec2';
import type { Call } from '../../core/call.js';
import { type InputIssue, issue } from '../../core/errors.js';
import { arnIssues, nameIssues } from '../../iam/validate.js';
import { itemsOf, readInput } from '../../input/read-input.js';
import { tagIssues } from '../../input/tags.js';
import { regionOf } from '../../sdk/client.js';
import { groupBy } from '../../util/group-by.js';
import { quote } from '../../util/text.js';
import { deviceKey } from './blueprint.js';
import { partitionOf } from './partition.js';

/** A launch, the data of a launch template, or an override of a fleet. */
type LaunchInput = Partial<RunInstancesCommandInput> | RequestLaunchTemplateData;

export interface Surroundings {
  partition: string | undefined;
  allowPlaceholders: boolean | undefined;
}

/** Copies an input at once, and checks it when the client's region is known, since an ARN must be in its partition. */
export async function readRequest<Input>(
  call: Call,
  ec2: EC2Client,
  schema: unknown,
  input: Input,
  rules: (input: Input, surroundings: Surroundings) => InputIssue[],
): Promise<Input> {
  const check = readInput(call, schema, input);
  call.describeWait("the client's region");
  const partition = partitionOf(await regionOf(ec2, call.signal));
  return check((copy) => rules(copy, { partition, allowPlaceholders: call.options.allowPlaceholders }));
}

function profileIssues(
  { Name, Arn }: LaunchInput['IamInstanceProfile'] = {},
  path: string,
  partition?: string,
): InputIssue[] {
  return [
    ...(Name && Arn ? issue(path, 'It has both Name and Arn.', 'Keep one of the two.') : []),
    ...(Name ? nameIssues(Name, `${path}.Name`) : []),
    ...(Arn ? arnIssues(Arn, `${path}.Arn`, partition) : []),
  ];
}

function deviceIssues(mappings: { DeviceName?: string | undefined }[] | undefined, path: string): InputIssue[] {
  const seen = new Map<string, string>();
  return itemsOf(mappings, path).flatMap(([{ DeviceName }, at]) => {
    if (!DeviceName) return [];
    const first = seen.get(deviceKey(DeviceName));
    if (!first) seen.set(deviceKey(DeviceName), at);
    const problem = `Device ${quote(DeviceName)} is named twice, first in ${first}.`;
    return first ? issue(`${at}.DeviceName`, problem, 'Merge the two, or rename one.') : [];
  });
}

/** No group's name can start with `sg-`, and EC2 would only say that there is no such group. */
const groupNameIssues = (names: string[] | undefined, path: string): InputIssue[] =>
  itemsOf(names, path).flatMap(([name, at]) =>
    name.startsWith('sg-')
      ? issue(at, `${quote(name)} is an id, and this field takes names.`, 'Give it in SecurityGroupIds.')
      : [],
  );

export function specificationIssues(
  specifications: TagSpecification[] | undefined,
  path: string,
  allowPlaceholders: boolean | undefined,
): InputIssue[] {
  const items = itemsOf(specifications, path).filter(([{ Tags }]) => Tags?.length);
  const untyped = items.filter(([{ ResourceType }]) => !ResourceType);
  const fix = "Say what to tag, such as 'instance' or 'volume'.";
  return [
    ...untyped.map(([, at]) => ({ path: `${at}.ResourceType`, problem: 'It is missing.', fix })),
    ...[...groupBy(items, ([{ ResourceType }]) => ResourceType).values()].flatMap((ofType) => {
      const tags = ofType.flatMap(([{ Tags }, at]) => itemsOf(Tags, `${at}.Tags`));
      return tagIssues(tags, allowPlaceholders);
    }),
  ];
}

/** What the schema cannot say about a launch. `prefix` is the path to it. */
export function launchIssues(
  launch: LaunchInput,
  prefix: string,
  { partition, allowPlaceholders }: Surroundings,
): InputIssue[] {
  return [
    ...profileIssues(launch.IamInstanceProfile, `${prefix}IamInstanceProfile`, partition),
    ...groupNameIssues(launch.SecurityGroups, `${prefix}SecurityGroups`),
    ...deviceIssues(launch.BlockDeviceMappings, `${prefix}BlockDeviceMappings`),
    ...specificationIssues(launch.TagSpecifications, `${prefix}TagSpecifications`, allowPlaceholders),
  ];
}

export function tokenIssues(token = '', longest = 64): InputIssue[] {
  const problem = `This has ${token.length} characters.`;
  const fix = `Shorten it to ${longest}, or give it as the idempotencyKey option.`;
  return token.length > longest ? issue('ClientToken', problem, fix) : [];
}

export function runIssues(input: RunInstancesCommandInput, surroundings: Surroundings): InputIssue[] {
  const { MinCount = 0, MaxCount = Infinity, ClientToken } = input;
  const problem = `${MinCount} is more than MaxCount, ${MaxCount}.`;
  return [
    ...launchIssues(input, '', surroundings),
    ...(MinCount > MaxCount ? issue('MinCount', problem, 'Keep MinCount <= MaxCount.') : []),
    ...tokenIssues(ClientToken),
  ];
}
