import type {
  CreateFleetCommandInput,
  CreateFleetCommandOutput,
  CreateFleetInstance,
  FleetLaunchTemplateOverridesRequest,
} from '@aws-sdk/client-ec2';
import type { Launch } from '../launch/blueprint.js';

export const fleetIds = ({ Instances = [] }: CreateFleetCommandOutput): string[] =>
  Instances.flatMap(({ InstanceIds }) => InstanceIds ?? []);

/** The parts of the request that can have launched an entry of the response. */
function sourcesOf(
  { LaunchTemplateConfigs = [] }: CreateFleetCommandInput,
  { LaunchTemplateAndOverrides: used = {}, InstanceType }: CreateFleetInstance,
): (FleetLaunchTemplateOverridesRequest & Pick<Launch, 'IamInstanceProfile' | 'LaunchTemplate'>)[] {
  const shown: Record<string, unknown> = { InstanceType, ...used.LaunchTemplateSpecification, ...used.Overrides };
  const fits = (source: object, ...keys: string[]): boolean =>
    Object.entries(source).every(([key, value]) => !keys.includes(key) || (shown[key] ?? value) === value);
  return LaunchTemplateConfigs.flatMap(({ LaunchTemplateSpecification: LaunchTemplate = {}, Overrides = [] }) =>
    fits(LaunchTemplate, 'LaunchTemplateId', 'LaunchTemplateName')
      ? (Overrides.length > 0 ? Overrides : [{}])
          .filter((override) => fits(override, 'InstanceType', 'SubnetId', 'AvailabilityZone'))
          .map((override) => ({ ...override, LaunchTemplate }))
      : [],
  );
}

/** What an instance of the fleet was launched from, as far as its profile goes. */
export function launchOf(input: CreateFleetCommandInput, output: CreateFleetCommandOutput, id = ''): Launch {
  const entry = output.Instances?.find(({ InstanceIds }) => InstanceIds?.includes(id)) ?? {};
  const [source] = sourcesOf(input, entry);
  const LaunchTemplate = entry.LaunchTemplateAndOverrides?.LaunchTemplateSpecification ?? source?.LaunchTemplate;
  return { IamInstanceProfile: source?.IamInstanceProfile, LaunchTemplate };
}

/** The capacity that was launched, or NaN where the response and the request do not say what an instance counts for. */
export function launchedCapacity(input: CreateFleetCommandInput, { Instances = [] }: CreateFleetCommandOutput): number {
  const plainWeight = (input.TargetCapacitySpecification?.TargetCapacityUnitType ?? 'units') === 'units' ? 1 : NaN;
  return Instances.reduce((sum, entry) => {
    const weights = new Set(sourcesOf(input, entry).map(({ WeightedCapacity }) => WeightedCapacity ?? plainWeight));
    const [asked = plainWeight] = weights.size > 1 ? [NaN] : weights;
    const count = entry.InstanceIds?.length;
    return count ? sum + count * (entry.LaunchTemplateAndOverrides?.Overrides?.WeightedCapacity ?? asked) : sum;
  }, 0);
}

/** The least capacity that is a success: the target, or the minimum where the request gives one. */
export function neededCapacity(input: CreateFleetCommandInput): number {
  const target = input.TargetCapacitySpecification?.TotalTargetCapacity ?? 1;
  const minimum = (input.SpotOptions?.MinTargetCapacity ?? 0) + (input.OnDemandOptions?.MinTargetCapacity ?? 0);
  return Math.min(target, minimum || target);
}
