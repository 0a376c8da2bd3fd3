import {
  type AutoScalingGroup,
  type CreateAutoScalingGroupCommandInput,
  CreateAutoScalingGroupType$,
  type InstanceRefresh,
  type LifecycleHook,
  type StartInstanceRefreshCommandInput,
} from '@aws-sdk/client-auto-scaling';
import { shapeOf } from '../sdk/schema.js';
import { quote } from '../util/text.js';

export interface Mismatch {
  path: string;
  expected: unknown;
  actual: unknown;
}

type Fields = Record<string, unknown>;

/** Lists in which order is a priority. */
const ORDERED = /(TerminationPolicies|Overrides|TargetCapacityTypes)$/;

/** A described group does not show these. */
const NOT_DESCRIBED = ['InstanceId', 'LifecycleHookSpecificationList', 'SkipZonalShiftValidation'];

/** The documented defaults, by field name. A described group may leave out a field that has its default. */
const DEFAULTS: Fields = {
  CapacityDistributionStrategy: 'balanced-best-effort',
  CapacityReservationPreference: 'default',
  DefaultCooldown: 300,
  DefaultInstanceWarmup: -1,
  DeletionProtection: 'none',
  DesiredCapacityType: 'units',
  HealthCheckType: 'EC2',
  MaxHealthyPercentage: -1,
  MinHealthyPercentage: -1,
  OnDemandAllocationStrategy: 'prioritized',
  OnDemandPercentageAboveBaseCapacity: 100,
  ScaleInProtectedInstances: 'Wait',
  SpotAllocationStrategy: 'lowest-price',
  SpotInstancePools: 2,
  StandbyInstances: 'Wait',
  Strategy: 'Rolling',
  TerminateHookAbandon: 'terminate',
  TerminationPolicies: ['Default'],
};

/** Writes the spellings that mean the same in one way. */
function canonical(path: string, value: unknown): unknown {
  if (path === 'VPCZoneIdentifier' && typeof value === 'string') return value.split(/[\s,]+/).filter(Boolean);
  if (path === 'HealthCheckType' && typeof value === 'string') {
    // EC2's own check is always on.
    const others = new Set(value.split(/[\s,]+/).filter((type) => type && type !== 'EC2'));
    return [...others].sort().join() || 'EC2';
  }
  const fields = value as Fields | undefined;
  if (!fields?.LaunchTemplateId && !fields?.LaunchTemplateName) return value;
  return { ...fields, Version: fields.Version || '$Default' };
}

/** Only what the request set counts. A group reports what is off, zero or empty by leaving it out. */
function mismatches(path: string, asked: unknown, found: unknown): Mismatch[] {
  const [expected, actual] = [canonical(path, asked), canonical(path, found ?? DEFAULTS[path.split('.').at(-1) ?? ''])];
  if (Array.isArray(expected)) {
    const items: unknown[] = Array.isArray(actual) ? actual : [];
    const isThere = (item: unknown, i: number): boolean =>
      (ORDERED.test(path) ? [items[i]] : items).some((other) => mismatches('', item, other).length === 0);
    const same = expected.length === 0 || (expected.every(isThere) && items.length <= expected.length);
    return same ? [] : [{ path, expected, actual }];
  }
  if (typeof expected === 'object' && expected !== null) {
    return Object.entries(expected).flatMap(([key, value]) =>
      mismatches(`${path}.${key}`, value, (actual as Fields | undefined)?.[key]),
    );
  }
  return expected === undefined || expected === actual || (!expected && !actual) ? [] : [{ path, expected, actual }];
}

/** The settings in which a group differs from a request, among those that a described group has. Pure. */
export function groupMismatches(
  { Tags = [], ...settings }: CreateAutoScalingGroupCommandInput,
  group: AutoScalingGroup,
): Mismatch[] {
  // A field that the SDK does not know was never sent. If its schema cannot be read, every field counts.
  const shape = shapeOf(CreateAutoScalingGroupType$);
  const known = shape.kind === 'object' && shape.members.has('MinSize') ? shape.members : undefined;
  return [
    ...Object.entries(settings).flatMap(([key, value]) =>
      (known?.has(key) ?? true) && !NOT_DESCRIBED.includes(key)
        ? mismatches(key, value, group[key as keyof AutoScalingGroup])
        : [],
    ),
    // Tags that others have added are no mismatch.
    ...Tags.flatMap(({ Key, Value = '', PropagateAtLaunch }) => {
      const path = `Tags[${quote(Key)}]`;
      const tag = group.Tags?.find((other) => other.Key === Key);
      return tag ? mismatches(path, { Value, PropagateAtLaunch }, tag) : [{ path, expected: Value, actual: undefined }];
    }),
  ];
}

/** Hooks that others have added are no mismatch. Pure. */
export const hookMismatches = (
  { LifecycleHookSpecificationList: asked = [] }: CreateAutoScalingGroupCommandInput,
  hooks: LifecycleHook[],
): Mismatch[] =>
  asked.flatMap((wanted) => {
    const path = `LifecycleHookSpecificationList[${quote(wanted.LifecycleHookName)}]`;
    const hook = hooks.find(({ LifecycleHookName }) => LifecycleHookName === wanted.LifecycleHookName);
    return hook ? mismatches(path, wanted, hook) : [{ path, expected: wanted.LifecycleTransition, actual: undefined }];
  });

const isEmpty = (value: object | undefined): boolean => !Object.values(value ?? {}).some(Boolean);

/** Whether a refresh has all that a request sets, so that the request can have started it. Pure. */
export function hasWhatWasAsked(request: StartInstanceRefreshCommandInput, refresh: InstanceRefresh): boolean {
  const { Strategy = 'Rolling', Preferences, DesiredConfiguration } = request;
  return (
    isEmpty(DesiredConfiguration) === isEmpty(refresh.DesiredConfiguration) &&
    mismatches('', { Strategy, Preferences, DesiredConfiguration }, refresh).length === 0
  );
}

/** Whether someone else's refresh leads to just what a request would. `$Latest` may have moved on since it began. Pure. */
export function leadsToSame(request: StartInstanceRefreshCommandInput, refresh: InstanceRefresh): boolean {
  const { LaunchTemplate, MixedInstancesPolicy } = request.DesiredConfiguration ?? {};
  const { LaunchTemplateSpecification, Overrides = [] } = MixedInstancesPolicy?.LaunchTemplate ?? {};
  const templates = [
    LaunchTemplate ?? LaunchTemplateSpecification,
    ...Overrides.flatMap((override) => override.LaunchTemplateSpecification ?? []),
  ];
  // Describe gives a template both its id and its name, and the request has only one of them.
  const theirs: unknown = JSON.parse(
    JSON.stringify(refresh.DesiredConfiguration ?? {}, (key, value: unknown) =>
      /^LaunchTemplate(Id|Name)$/.test(key) ? undefined : value,
    ),
  );
  return (
    templates.every((template) => /^\d+$/.test(template?.Version ?? '')) &&
    hasWhatWasAsked(request, refresh) &&
    mismatches('', theirs, request.DesiredConfiguration).length === 0
  );
}
