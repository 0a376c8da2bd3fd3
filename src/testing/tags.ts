import type * as EC2 from '@aws-sdk/client-ec2';
import { type Actions, AwsError, invalid } from './world.js';

const tooMany = (): AwsError =>
  new AwsError('TagLimitExceeded', 'The maximum number of Tags for a resource has been reached.');

export function checkTags(tags: EC2.Tag[] = []): void {
  if (tags.length === 0) throw invalid('You must specify one or more tags to create');
  if (tags.length > 50) throw tooMany();
  for (const [i, { Key = '', Value = '' }] of tags.entries()) {
    if (Key === '') throw invalid('Tag key must not be empty');
    if (Key.startsWith('aws:')) throw invalid("Tag keys starting with 'aws:' are reserved for internal use");
    if (tags.findIndex((tag) => tag.Key === Key) < i) throw invalid(`Duplicate tag key '${Key}' specified.`);
    if ([...Key].length > 128) throw invalid('Tag key exceeds the maximum length of 128 characters');
    if ([...Value].length > 256) throw invalid('Tag value exceeds the maximum length of 256 characters');
  }
}

/** The tags that a create call gives to one type of resource. Where a key comes twice, the later one counts. */
export function tagsFor(
  { TagSpecifications = [] }: Pick<EC2.RunInstancesRequest, 'TagSpecifications'>,
  type: string,
): EC2.Tag[] {
  const lists = TagSpecifications.filter(({ ResourceType }) => ResourceType === type).map(({ Tags = [] }) => Tags);
  lists.forEach(checkTags);
  if (new Set(lists.flat().map(({ Key }) => Key)).size > 50) throw tooMany();
  return lists.flat();
}

export const tagActions: Actions = {
  CreateTags(world, { Resources = [''], Tags = [] }: EC2.CreateTagsRequest) {
    checkTags(Tags);
    if (Resources.length > 1000) throw invalid('At most 1000 resources can be tagged at once.');
    const ids = world.visible('', Resources);
    for (const id of ids) {
      const keys = [...world.tags(id), ...Tags].map(({ Key = '' }) => Key).filter((key) => !key.startsWith('aws:'));
      if (new Set(keys).size > 50) throw tooMany();
    }
    for (const id of ids) for (const { Key = '', Value = '' } of Tags) world.resources.get(id)?.tags.set(Key, Value);
  },
  DeleteTags(world, { Resources = [''], Tags = [] }: EC2.DeleteTagsRequest) {
    for (const id of world.visible('', Resources)) {
      for (const { Key = '' } of Tags) world.resources.get(id)?.tags.delete(Key);
    }
  },
};
