import type * as EC2 from '@aws-sdk/client-ec2';
import { newPublicIp } from './addresses.js';
import {
  asState,
  bootTime,
  isDead,
  records,
  shownState,
  stateOf,
  steadyInstance,
  terminate,
  view,
} from './instance-state.js';
import { addInstance, admit, expand } from './launch.js';
import { type Filters, list } from './listing.js';
import { zoneNamedBy } from './network.js';
import { groupsOf } from './security-groups.js';
import {
  ACCOUNT,
  type Actions,
  checkToken,
  dryRun,
  type InstanceRecord,
  invalid,
  AwsError,
  type World,
} from './world.js';

const STOP_MS = 10_000;
const STATUS_CHECK_MS = 60_000;

const FILTERS: Filters<EC2.Instance> = {
  'instance-id': ({ InstanceId }) => InstanceId,
  'instance-state-name': ({ State }) => State?.Name,
  'instance-state-code': ({ State }) => State?.Code,
  'client-token': ({ ClientToken }) => ClientToken,
  'instance-type': ({ InstanceType }) => InstanceType,
  'image-id': ({ ImageId }) => ImageId,
  'key-name': ({ KeyName }) => KeyName,
  'subnet-id': ({ SubnetId }) => SubnetId,
  'vpc-id': ({ VpcId }) => VpcId,
  'availability-zone': ({ Placement }) => Placement?.AvailabilityZone,
  'instance.group-id': ({ SecurityGroups }) => SecurityGroups?.map(({ GroupId }) => GroupId),
};

/** Checks every instance before it changes any, and reports the changes. */
function changeStates(
  world: World,
  ids: string[] = [''],
  refusal: (state: EC2.InstanceStateName) => string | false,
  change: (record: InstanceRecord, state: EC2.InstanceStateName) => void,
): EC2.InstanceStateChange[] {
  const all = records(world, ids);
  for (const record of all) {
    const words = refusal(stateOf(record));
    if (words) throw new AwsError('IncorrectInstanceState', `Instance '${record.instance.InstanceId}' ${words}`);
  }
  return all.map((record) => {
    const state = stateOf(record);
    change(record, state);
    record.stale = { state, until: Date.now() + world.options.idDelayMs };
    return {
      InstanceId: record.instance.InstanceId,
      PreviousState: asState(state),
      CurrentState: asState(stateOf(record)),
    };
  });
}

export const instanceActions: Actions = {
  RunInstances(world, input: EC2.RunInstancesRequest) {
    const { MinCount = 1, MaxCount = 1 } = input;
    if (MinCount > MaxCount)
      throw invalid(`Value (${MinCount}) for parameter minCount is invalid. It exceeds maxCount.`);
    checkToken(input.ClientToken);
    const request = expand(world, input);
    let profileArn: string | undefined;
    const check = (): void => void (profileArn = admit(world, request));
    if (input.DryRun) {
      check();
      throw dryRun();
    }
    const launched = world.once(`RunInstances ${zoneNamedBy(world, input)}`, input, check, () => {
      const reservationId = world.newId('r');
      return Array.from({ length: MaxCount }, () => addInstance(world, request, profileArn, reservationId));
    });
    if (launched.some(isDead)) {
      const message =
        'The client token you have provided is associated with a terminated instance. Please use a different client token.';
      throw new AwsError('IdempotentInstanceTerminated', message);
    }
    const Instances = launched.map((record) => view(world, record));
    return { ReservationId: launched[0]?.reservationId, OwnerId: ACCOUNT, Instances };
  },
  TerminateInstances: (world, { InstanceIds }: EC2.TerminateInstancesRequest) => ({
    TerminatingInstances: changeStates(world, InstanceIds, () => false, terminate),
  }),
  StopInstances: (world, { InstanceIds }: EC2.StopInstancesRequest) => ({
    StoppingInstances: changeStates(
      world,
      InstanceIds,
      (state) =>
        state === 'pending'
          ? "cannot be stopped as it has never reached the 'running' state."
          : state === 'terminated' && 'is not in a state from which it can be stopped.',
      (record) => void (record.stopsAt ??= Date.now() + STOP_MS),
    ),
  }),
  StartInstances: (world, { InstanceIds }: EC2.StartInstancesRequest) => ({
    StartingInstances: changeStates(
      world,
      InstanceIds,
      (state) => (state === 'stopping' || state === 'terminated') && 'is not in a state from which it can be started.',
      (record, state) => {
        if (state !== 'stopped') return;
        [record.stopsAt, record.runsAt] = [undefined, Date.now() + bootTime(world)];
        record.instance.LaunchTime = new Date();
        record.publicIp &&= newPublicIp(world);
      },
    ),
  }),
  DescribeInstances(world, input: EC2.DescribeInstancesRequest) {
    if (input.InstanceIds && input.MaxResults) {
      throw new AwsError(
        'InvalidParameterCombination',
        'The parameter instancesSet cannot be used with the parameter maxResults',
      );
    }
    const shown = records(world, input.InstanceIds).map((record) => view(world, record, shownState(record)));
    const { Instances, NextToken } = list(world, 'Instances', shown, input, FILTERS);
    const reservations = new Map<string | undefined, EC2.Instance[]>();
    for (const instance of Instances) {
      const id = world.instances.get(instance.InstanceId ?? '')?.reservationId;
      reservations.set(id, [...(reservations.get(id) ?? []), instance]);
    }
    return {
      Reservations: [...reservations].map(([ReservationId, Instances]) => ({ ReservationId, Instances })),
      NextToken,
    };
  },
  DescribeInstanceStatus(world, input: EC2.DescribeInstanceStatusRequest) {
    const statuses = records(world, input.InstanceIds).flatMap((record) => {
      const state = shownState(record);
      const checked = Date.now() < record.runsAt + STATUS_CHECK_MS ? 'initializing' : 'ok';
      const status = { Status: state === 'running' ? checked : 'not-applicable' };
      const { InstanceId, Placement } = record.instance;
      const item = {
        InstanceId,
        ...Placement,
        InstanceState: asState(state),
        InstanceStatus: status,
        SystemStatus: status,
      };
      return state === 'running' || input.IncludeAllInstances ? item : [];
    });
    return list(world, 'InstanceStatuses', statuses, input, {
      'instance-state-name': ({ InstanceState }) => InstanceState.Name,
      'instance-status.status': ({ InstanceStatus }) => InstanceStatus.Status,
    });
  },
  DescribeInstanceAttribute(world, { InstanceId, Attribute }: EC2.DescribeInstanceAttributeRequest) {
    const attributes = Object.entries(records(world, [InstanceId])[0]?.attributes ?? {});
    const found = attributes.find(([name]) => name.toLowerCase() === Attribute?.toLowerCase());
    if (!found) throw new AwsError('NotSimulated', `The simulator does not know the attribute ${Attribute}.`);
    return { InstanceId, ...Object.fromEntries([found]) };
  },
  ModifyInstanceMetadataOptions(world, { InstanceId, ...changes }: EC2.ModifyInstanceMetadataOptionsRequest) {
    const { MetadataOptions = {} } = steadyInstance(world, InstanceId).instance;
    return { InstanceId, InstanceMetadataOptions: Object.assign(MetadataOptions, changes) };
  },
  ModifyInstanceAttribute(world, input: EC2.ModifyInstanceAttributeRequest) {
    const { instance, attributes } = steadyInstance(world, input.InstanceId);
    Object.assign(attributes, Object.fromEntries(Object.entries(input).filter(([name]) => name in attributes)));
    if (input.Groups) {
      instance.SecurityGroups = groupsOf(world, { SecurityGroupIds: input.Groups }, Date.now());
      Object.assign(instance.NetworkInterfaces?.[0] ?? {}, { Groups: instance.SecurityGroups });
    }
    instance.InstanceType = (input.InstanceType?.Value as EC2._InstanceType | undefined) ?? instance.InstanceType;
    for (const { DeviceName, Ebs } of input.BlockDeviceMappings ?? []) {
      Object.assign(instance.BlockDeviceMappings?.find((one) => one.DeviceName === DeviceName)?.Ebs ?? {}, Ebs);
    }
  },
};
