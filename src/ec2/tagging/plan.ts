import type { Instance, RunInstancesCommandInput } from '@aws-sdk/client-ec2';
import { missingTags, type Tag } from '../../input/tags.js';
import type { Reading } from '../../rules/classify.js';

/** The types whose resources we can find after a launch, in the order of tagging: volumes show last. */
export const MOVABLE = ['instance', 'network-interface', 'spot-instances-request', 'volume'] as const;
export type Movable = (typeof MOVABLE)[number];

/** The resource types that a launch leaves out of its request: to tag afterwards, or because it creates none. */
export interface TagPlan {
  moved: Movable[];
  skipped: string[];
}

type Tagged = Pick<RunInstancesCommandInput, 'TagSpecifications'>;

export const tagsFor = ({ TagSpecifications = [] }: Tagged, type: string): Tag[] =>
  TagSpecifications.flatMap(({ ResourceType, Tags = [] }) => (ResourceType === type ? Tags : []));

export const leftOut = ({ moved, skipped }: TagPlan): string[] => [...moved, ...skipped].sort();

/** Those of `types` that the request would still carry, and that can move. */
export const movable = (input: Tagged, plan: TagPlan, types: readonly string[] = MOVABLE): Movable[] =>
  MOVABLE.filter((type) => types.includes(type) && tagsFor(input, type).length > 0 && !leftOut(plan).includes(type));

/** Leaves out the given resource types, and specifications without tags, which EC2 would refuse. */
export function withoutTags<Holder extends Tagged>(holder: Holder, types: string[] = []): Holder {
  const { TagSpecifications = [], ...rest } = holder;
  const kept = TagSpecifications.filter(({ ResourceType = '', Tags }) => Tags?.length && !types.includes(ResourceType));
  return (kept.length > 0 ? { ...rest, TagSpecifications: kept } : rest) as Holder;
}

/** The types that a refusal is about. */
export const refusedTypes = ({ resourceType }: Reading): readonly string[] => (resourceType ? [resourceType] : MOVABLE);

/** Whether the request, as the plan leaves it, has the tags that were refused. If not, they are its template's. */
export const carries = (input: Tagged, plan: TagPlan, { resourceType }: Reading): boolean =>
  (withoutTags(input, leftOut(plan)).TagSpecifications ?? []).some(
    ({ ResourceType }) => !resourceType || ResourceType === resourceType,
  );

/**
 * Whether tags that a launch carried must be sent again, where EC2 may drop them silently. The response shows only an
 * instance's own tags, so without those we cannot tell whether the others arrived.
 */
export function doubtAbout(input: Tagged, plan: TagPlan, instances: Instance[]): 'dropped' | 'unconfirmed' | undefined {
  const carried = movable(input, plan);
  if (carried.length === 0 || instances.length === 0) return undefined;
  if (!carried.includes('instance')) return 'unconfirmed';
  return instances.some(({ Tags }) => missingTags(tagsFor(input, 'instance'), Tags).length > 0) ? 'dropped' : undefined;
}
