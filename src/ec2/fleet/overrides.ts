// Finds the parts of a fleet's request that an instance came from. A reply repeats only some of an override. Pure.
import type {
  CreateFleetCommandInput,
  CreateFleetCommandOutput,
  CreateFleetInstance,
  FleetLaunchTemplateOverridesRequest,
  Instance,
} from '@aws-sdk/client-ec2';
import type { LaunchSettings } from '../launch/blueprint.js';

type Source = FleetLaunchTemplateOverridesRequest & Pick<LaunchSettings, 'IamInstanceProfile' | 'LaunchTemplate'>;

/** The fields that tell overrides apart. A request's `$Latest` or `resolve:ssm:` is shown as what it stood for. */
const TELLING =
  /^(LaunchTemplateId|LaunchTemplateName|Version|InstanceType|SubnetId|AvailabilityZone|AvailabilityZoneId|ImageId|KeyName|WeightedCapacity|Priority)$/;
const INDIRECT = /^(\$|resolve:ssm:)/;

/** The overrides that can have launched an entry of the reply. If none fits, any can have. */
export function sourcesOf(
  { LaunchTemplateConfigs = [] }: CreateFleetCommandInput,
  { LaunchTemplateAndOverrides: used = {}, ...entry }: CreateFleetInstance,
  instance: Instance = {},
): Source[] {
  const shown: Record<string, unknown> = {
    ...instance,
    ...instance.Placement,
    ...entry,
    ...used.LaunchTemplateSpecification,
    ...used.Overrides,
  };
  const all = LaunchTemplateConfigs.flatMap(({ LaunchTemplateSpecification: LaunchTemplate = {}, Overrides = [] }) =>
    (Overrides.length > 0 ? Overrides : [{}]).map((override): Source => ({ ...override, LaunchTemplate })),
  );
  const fitting = all.filter((source) =>
    Object.entries({ ...source.LaunchTemplate, ...source }).every(
      ([key, value]) =>
        !TELLING.test(key) || (typeof value === 'string' && INDIRECT.test(value)) || (shown[key] ?? value) === value,
    ),
  );
  return fitting.length > 0 ? fitting : all;
}

/** What an instance of the fleet can have been launched from, as far as its profile goes. */
export function launchesOf(
  input: CreateFleetCommandInput,
  output: CreateFleetCommandOutput,
  instance: Instance,
): LaunchSettings[] {
  const entry = output.Instances?.find(({ InstanceIds }) => InstanceIds?.includes(instance.InstanceId ?? '')) ?? {};
  const used = entry.LaunchTemplateAndOverrides?.LaunchTemplateSpecification;
  const launches = sourcesOf(input, entry, instance).map(({ IamInstanceProfile, LaunchTemplate }) => ({
    IamInstanceProfile,
    LaunchTemplate: used ?? LaunchTemplate,
  }));
  return [...new Map(launches.map((launch) => [JSON.stringify(launch), launch])).values()];
}
