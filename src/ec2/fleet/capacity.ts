// Says whether an instant fleet has its capacity. Pure.
import type { CreateFleetCommandInput, CreateFleetCommandOutput, CreateFleetInstance } from '@aws-sdk/client-ec2';
import { sourcesOf } from './overrides.js';

export const fleetIds = ({ Instances = [] }: CreateFleetCommandOutput): string[] =>
  Instances.flatMap(({ InstanceIds }) => InstanceIds ?? []);

export const targetOf = (input: CreateFleetCommandInput): number =>
  input.TargetCapacitySpecification?.TotalTargetCapacity ?? 1;

/** A figure that is not known is NaN. All that is not Spot counts as On-Demand. */
export interface Capacity {
  total: number;
  spot: number;
}

/** The capacity that the reply shows. It does not say what an instance counts for in vCPUs or memory. */
export function launchedCapacity(
  input: CreateFleetCommandInput,
  { Instances = [] }: CreateFleetCommandOutput,
): Capacity {
  const plainWeight = (input.TargetCapacitySpecification?.TargetCapacityUnitType ?? 'units') === 'units' ? 1 : NaN;
  const capacityOf = (entry: CreateFleetInstance): number => {
    const weights = new Set(sourcesOf(input, entry).map(({ WeightedCapacity }) => WeightedCapacity ?? plainWeight));
    const [asked = plainWeight] = weights.size > 1 ? [NaN] : weights;
    const count = entry.InstanceIds?.length;
    return count ? count * (entry.LaunchTemplateAndOverrides?.Overrides?.WeightedCapacity ?? asked) : 0;
  };
  const sum = (share: (entry: CreateFleetInstance) => number): number =>
    Instances.reduce((total, entry) => total + capacityOf(entry) * share(entry), 0);
  return { total: sum(() => 1), spot: sum(({ Lifecycle }) => (Lifecycle ? Number(Lifecycle === 'spot') : NaN)) };
}

export interface Demand {
  /** Such as "a Spot capacity". */
  what: string;
  needed: number;
  launched: number;
}

/** What a success needs: the target or, where a minimum is given, of each market its minimum or else its share. */
export function demandsOn(input: CreateFleetCommandInput, { total, spot }: Capacity): Demand[] {
  const [spotMinimum, onDemandMinimum] = [input.SpotOptions, input.OnDemandOptions].map(
    (one) => one?.MinTargetCapacity,
  );
  const target = targetOf(input);
  const whole = (minimum?: number): Demand[] => [
    { what: 'a capacity', needed: Math.min(target, minimum || target), launched: total },
  ];
  if (!spotMinimum && !onDemandMinimum) return whole();

  const {
    OnDemandTargetCapacity = 0,
    SpotTargetCapacity = 0,
    DefaultTargetCapacityType = onDemandMinimum ? 'on-demand' : 'spot',
  } = input.TargetCapacitySpecification ?? {};
  const spotShare = DefaultTargetCapacityType === 'spot' ? target - OnDemandTargetCapacity : SpotTargetCapacity;
  if (spotShare <= 0) return whole(onDemandMinimum);
  if (spotShare >= target) return whole(spotMinimum);
  return [
    { what: 'a Spot capacity', needed: Math.min(spotShare, spotMinimum || Infinity), launched: spot },
    {
      what: 'an On-Demand capacity',
      needed: Math.min(target - spotShare, onDemandMinimum || Infinity),
      launched: total - spot,
    },
  ];
}
