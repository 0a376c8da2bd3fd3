import type {
  CreateAutoScalingGroupCommandInput,
  StartInstanceRefreshCommandInput,
} from '@aws-sdk/client-auto-scaling';
import { type InputIssue, issue, textIssues } from '../core/errors.js';
import { itemsOf } from '../input/read-input.js';
import { tagIssues } from '../input/tags.js';

const SOURCES = ['LaunchTemplate', 'MixedInstancesPolicy', 'LaunchConfigurationName', 'InstanceId'] as const;
const SIZES = ['MinSize', 'DesiredCapacity', 'MaxSize'] as const;

function sourceIssues(input: CreateAutoScalingGroupCommandInput): InputIssue[] {
  const [first, ...others] = SOURCES.filter((source) => input[source]);
  if (!first) {
    return issue('LaunchTemplate', 'The group has nothing to launch from.', `Give one of: ${SOURCES.join(', ')}.`);
  }
  return others.map((path) => ({
    path,
    problem: `The group has both ${first} and ${path}.`,
    fix: 'Keep one of the two.',
  }));
}

function sizeIssues(input: CreateAutoScalingGroupCommandInput): InputIssue[] {
  const sizes = SIZES.flatMap((path) => (input[path] === undefined ? [] : [{ path, size: input[path] }]));
  return sizes.flatMap(({ path, size }, i) => {
    const larger = sizes.slice(0, i).find((before) => before.size > size);
    if (!larger) return [];
    return issue(path, `${size} is less than ${larger.path}, ${larger.size}.`, `Keep ${SIZES.join(' <= ')}.`);
  });
}

/** What the schema cannot say about a group. */
export const groupIssues = (
  input: CreateAutoScalingGroupCommandInput,
  allowPlaceholders: boolean | undefined,
): InputIssue[] => [
  ...sourceIssues(input),
  ...sizeIssues(input),
  ...tagIssues(itemsOf(input.Tags, 'Tags'), allowPlaceholders),
];

/** What the schema cannot say about a refresh. */
export const refreshIssues = ({
  AutoScalingGroupName,
  DesiredConfiguration,
}: StartInstanceRefreshCommandInput): InputIssue[] => [
  ...textIssues(AutoScalingGroupName, 'AutoScalingGroupName', 'a name', "Give the group's name, as a string."),
  ...(DesiredConfiguration?.LaunchTemplate && DesiredConfiguration.MixedInstancesPolicy
    ? issue('DesiredConfiguration', 'It has both LaunchTemplate and MixedInstancesPolicy.', 'Keep one of the two.')
    : []),
];
