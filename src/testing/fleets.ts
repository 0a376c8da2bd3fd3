import type * as EC2 from '@aws-sdk/client-ec2';
import { vcpusOf } from './instance-settings.js';
import { terminate } from './instance-state.js';
import { addInstance, admit, expand, type Request } from './launch.js';
import { list } from './listing.js';
import { tagsFor } from './tags.js';
import { findTemplate, findVersion } from './templates.js';
import { type Actions, AwsError, checkToken, type World } from './world.js';

type Market = 'on-demand' | 'spot';

/** Takes the overrides in order, and from each as many instances as it gives. A failure is an entry, not an error. */
function launchMarket(
  world: World,
  input: EC2.CreateFleetRequest,
  { FleetId = '', Instances = [], Errors = [] }: EC2.FleetData,
  Lifecycle: Market,
  target: number,
): number {
  const unit = input.TargetCapacitySpecification?.TargetCapacityUnitType ?? 'units';
  let capacity = 0;
  for (const { LaunchTemplateSpecification: template = {}, Overrides = [{}] } of input.LaunchTemplateConfigs ?? []) {
    const { LaunchTemplateId } = findTemplate(world, template);
    const LaunchTemplateSpecification = { LaunchTemplateId, Version: String(findVersion(world, template).number) };
    for (const Override of Overrides) {
      const { WeightedCapacity, AvailabilityZone, AvailabilityZoneId, ...override } = Override;
      const entry = { LaunchTemplateAndOverrides: { LaunchTemplateSpecification, Overrides: Override }, Lifecycle };
      const request = expand(world, {
        ...(override as Request),
        ...(AvailabilityZone && { Placement: { AvailabilityZone } }),
        ...(AvailabilityZoneId && { Placement: { AvailabilityZoneId } }),
        ...(Lifecycle === 'spot' && { InstanceMarketOptions: { MarketType: 'spot' } }),
        LaunchTemplate: template,
        TagSpecifications: input.TagSpecifications?.filter(({ ResourceType }) => ResourceType !== 'fleet'),
      });
      const vcpus = vcpusOf(request.InstanceType);
      const weight = WeightedCapacity ?? { units: 1, vcpu: vcpus, 'memory-mib': 4096 * vcpus }[unit];
      const InstanceIds: string[] = [];
      try {
        const profileArn = capacity < target ? admit(world, request) : undefined;
        for (; capacity < target; capacity += weight) {
          const fault = world.strike('FleetLaunch');
          if (typeof fault === 'object') throw new AwsError(fault.code, fault.message);
          const { InstanceId = '' } = addInstance(world, request, profileArn, world.newId('r')).instance;
          world.resources.get(InstanceId)?.tags.set('aws:ec2:fleet-id', FleetId);
          InstanceIds.push(InstanceId);
        }
      } catch (error) {
        if (!(error instanceof AwsError)) throw error;
        Errors.push({ ...entry, ErrorCode: error.code, ErrorMessage: error.message });
      }
      if (InstanceIds.length > 0) Instances.push({ ...entry, InstanceIds, InstanceType: request.InstanceType });
    }
  }
  return capacity;
}

function launchFleet(world: World, input: EC2.CreateFleetRequest): EC2.FleetData {
  const {
    TotalTargetCapacity: target = 0,
    OnDemandTargetCapacity = 0,
    SpotTargetCapacity = 0,
    DefaultTargetCapacityType,
  } = input.TargetCapacitySpecification ?? {};
  const spot = DefaultTargetCapacityType === 'spot' ? target - OnDemandTargetCapacity : SpotTargetCapacity;
  const FleetId = world.addResource('fleet', tagsFor(input, 'fleet'));
  const fleet: EC2.FleetData = {
    FleetId,
    Instances: [],
    Errors: [],
    Type: 'instant',
    FleetState: 'active',
    CreateTime: new Date(),
  };
  fleet.FulfilledOnDemandCapacity = launchMarket(world, input, fleet, 'on-demand', target - spot);
  fleet.FulfilledCapacity = fleet.FulfilledOnDemandCapacity + launchMarket(world, input, fleet, 'spot', spot);
  world.fleets.set(FleetId, fleet);
  return fleet;
}

export const fleetActions: Actions = {
  CreateFleet(world, input: EC2.CreateFleetRequest) {
    if (input.Type !== 'instant') throw new AwsError('NotSimulated', 'The simulator knows only instant fleets.');
    checkToken(input.ClientToken);
    const check = (): void =>
      input.LaunchTemplateConfigs?.forEach(({ LaunchTemplateSpecification = {} }) =>
        findVersion(world, LaunchTemplateSpecification),
      );
    const isFinal = ({ Instances = [] }: EC2.FleetData): boolean =>
      Instances.length > 0 || world.options.emptyFleets === 'replayed';
    return world.once('CreateFleet', input, check, () => launchFleet(world, input), isFinal);
  },
  DescribeFleets(world, input: EC2.DescribeFleetsRequest) {
    // EC2 shows an instant fleet only to a call that gives its id.
    const ids = input.FleetIds ? world.visible('fleet', input.FleetIds) : [];
    return list(
      world,
      'Fleets',
      ids.map((id) => ({ ...world.fleets.get(id), Tags: world.tags(id) })),
      input,
    );
  },
  DeleteFleets(world, { FleetIds = [''], TerminateInstances }: EC2.DeleteFleetsRequest) {
    if (!TerminateInstances) {
      throw new AwsError('UnsupportedOperation', 'NoTerminateInstances option is not supported for instant fleet');
    }
    const fleets = world.visible('fleet', FleetIds).flatMap((id) => world.fleets.get(id) ?? []);
    for (const fleet of fleets) {
      fleet.FleetState = 'deleted';
      const ids = fleet.Instances?.flatMap(({ InstanceIds = [] }) => InstanceIds) ?? [];
      ids.flatMap((id) => world.instances.get(id) ?? []).forEach(terminate);
    }
    return { SuccessfulFleetDeletions: fleets.map(({ FleetId }) => ({ FleetId, CurrentFleetState: 'deleted' })) };
  },
};
