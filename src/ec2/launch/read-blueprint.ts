import {
  DescribeImagesCommand,
  DescribeLaunchTemplateVersionsCommand,
  type EC2Client,
  type Image,
  type LaunchTemplateSpecification,
} from '@aws-sdk/client-ec2';
import { batch } from '../../core/batch.js';
import type { Call } from '../../core/call.js';
import { allPages, type Found, type Lookup } from '../../core/lookup.js';
import { NO_TIME, notFoundUpTo } from '../../core/retry.js';
import type { Failure } from '../../sdk/outcome.js';
import { type Blueprint, type LaunchSettings, overTemplate } from './blueprint.js';

function readImage(call: Call, ec2: EC2Client, id: string): Promise<Found<Image>> {
  const lookup: Lookup<Image> = {
    operation: 'DescribeImages',
    key: id,
    size: 1,
    lasting: true,
    idOf: ({ ImageId }) => ImageId,
    fetch: (ImageIds, send) =>
      allPages(
        (next) => send(() => new DescribeImagesCommand({ ImageIds, IncludeDisabled: true, ...next })),
        ({ Images }) => Images?.filter(({ BlockDeviceMappings }) => BlockDeviceMappings?.length),
      ),
  };
  // An instance has been launched from this image, so if it is not found that is no delay.
  return batch(call, ec2, lookup, [id], { policy: notFoundUpTo(NO_TIME) });
}

export function readTemplate(
  call: Call,
  ec2: EC2Client,
  { LaunchTemplateId, LaunchTemplateName, Version }: LaunchTemplateSpecification,
): Promise<Found<LaunchSettings>> {
  const input = { LaunchTemplateId, LaunchTemplateName, Versions: [Version || '$Default'] };
  const key = JSON.stringify(input);
  const lookup: Lookup<LaunchSettings> = {
    operation: 'DescribeLaunchTemplateVersions',
    key,
    size: 1,
    // A numbered version never changes. $Default and $Latest do.
    lasting: Number(Version) > 0,
    idOf: () => key,
    fetch: (_, send) =>
      allPages(
        (next) => send(() => new DescribeLaunchTemplateVersionsCommand({ ...input, ...next })),
        ({ LaunchTemplateVersions }) =>
          LaunchTemplateVersions?.flatMap((one) => (one.LaunchTemplateData as LaunchSettings | undefined) ?? []),
      ),
  };
  return batch(call, ec2, lookup, [key]);
}

/** Reads the launch template and the AMI behind a request. `canDoWithout` says which failures do not end the call. */
export async function readBlueprint(
  call: Call,
  ec2: EC2Client,
  input: LaunchSettings,
  imageId: string | undefined,
  canDoWithout: (failure: Failure) => boolean,
): Promise<Blueprint> {
  const first = <Item>({ items, failure }: Found<Item>): Item | undefined => {
    if (failure && !canDoWithout(failure)) throw failure.error;
    return items[0];
  };
  const reference = input.LaunchTemplate;
  const template = reference && first(await readTemplate(call, ec2, reference));
  return {
    ...overTemplate(input, template),
    image: imageId ? first(await readImage(call, ec2, imageId)) : undefined,
    templateUnknown: Boolean(reference && !template),
  };
}
