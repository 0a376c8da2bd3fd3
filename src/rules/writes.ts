import type { Thing } from './races/rule.js';

/** A thing, and a path such as `output.Instances.InstanceId` to its name or id. A path goes through lists. */
type Name = [thing: Thing, path: string];

/** What a successful call changes. */
export interface Write {
  /** The names of one new thing. */
  creates?: Name[];
  /** Paths to the ids of any number of new things. */
  launches?: string[];
  deletes?: Name[];
  /** It sets instances on their way out. */
  tearsDown?: boolean;
  /** It may change a group's size. */
  resizes?: boolean;
  /** A field of the input without which, or with which, none of this holds. */
  onlyWith?: string;
  notWith?: string;
}

const creates = (...names: Name[]): Write => ({ creates: names });
const deletes = (...names: Name[]): Write => ({ deletes: names });
const id = (path: string): Name => ['id', path];

/** EC2's resources whose calls and fields are named alike, such as CreateVpc, DeleteVpc and Vpc.VpcId. */
const REGULAR = [
  'DhcpOptions',
  'EgressOnlyInternetGateway',
  'InternetGateway',
  'NatGateway',
  'NetworkAcl',
  'NetworkInterface',
  'RouteTable',
  'Subnet',
  'Vpc',
  'VpcEndpoint',
  'VpcPeeringConnection',
  'VpnGateway',
].flatMap((type): [string, Write][] => [
  [`Create${type}`, creates(id(`output.${type}.${type}Id`))],
  [`Delete${type}`, deletes(id(`input.${type}Id`))],
]);

const NEW_KEY_PAIR = creates(id('output.KeyPairId'), ['key-pair', 'input.KeyName']);
const NEW_ROLE = creates(['role', 'input.RoleName'], ['role', 'output.Role.RoleName'], ['role', 'output.Role.Arn']);
const GROUP: Name = ['group', 'input.AutoScalingGroupName'];
const FUNCTION: Name = ['function', 'input.FunctionName'];

/** The calls that the plugin takes note of, by the name of the service's client. */
export const WRITES: Record<string, Record<string, Write>> = {
  EC2: {
    ...Object.fromEntries(REGULAR),
    RunInstances: {
      launches: [
        'output.Instances.InstanceId',
        'output.Instances.SpotInstanceRequestId',
        'output.Instances.NetworkInterfaces.NetworkInterfaceId',
        'output.Instances.BlockDeviceMappings.Ebs.VolumeId',
      ],
    },
    CreateFleet: { launches: ['output.FleetId', 'output.Instances.InstanceIds'] },
    RequestSpotInstances: { launches: ['output.SpotInstanceRequests.SpotInstanceRequestId'] },
    RequestSpotFleet: creates(id('output.SpotFleetRequestId')),
    TerminateInstances: { ...deletes(id('input.InstanceIds')), tearsDown: true },
    DeleteFleets: { ...deletes(id('input.FleetIds')), tearsDown: true },
    CancelSpotInstanceRequests: deletes(id('input.SpotInstanceRequestIds')),
    CreateVolume: creates(id('output.VolumeId')),
    DeleteVolume: deletes(id('input.VolumeId')),
    CreateSnapshot: creates(id('output.SnapshotId')),
    CopySnapshot: creates(id('output.SnapshotId')),
    CreateSnapshots: { launches: ['output.Snapshots.SnapshotId'] },
    DeleteSnapshot: deletes(id('input.SnapshotId')),
    CreateImage: creates(id('output.ImageId')),
    CopyImage: creates(id('output.ImageId')),
    RegisterImage: creates(id('output.ImageId')),
    DeregisterImage: deletes(id('input.ImageId')),
    AllocateAddress: creates(id('output.AllocationId'), id('output.PublicIp')),
    ReleaseAddress: deletes(id('input.AllocationId'), id('input.PublicIp')),
    CreateSecurityGroup: creates(
      id('output.GroupId'),
      ['security-group', 'output.GroupId'],
      ['security-group', 'input.GroupName'],
    ),
    DeleteSecurityGroup: deletes(id('input.GroupId'), ['security-group', 'input.GroupName']),
    CreateKeyPair: NEW_KEY_PAIR,
    ImportKeyPair: NEW_KEY_PAIR,
    DeleteKeyPair: deletes(id('input.KeyPairId'), ['key-pair', 'input.KeyName']),
    CreatePlacementGroup: creates(['placement-group', 'input.GroupName']),
    DeletePlacementGroup: deletes(['placement-group', 'input.GroupName']),
    CreateLaunchTemplate: creates(id('output.LaunchTemplate.LaunchTemplateId'), [
      'template',
      'input.LaunchTemplateName',
    ]),
    DeleteLaunchTemplate: deletes(id('input.LaunchTemplateId'), ['template', 'input.LaunchTemplateName']),
    CreateDefaultVpc: creates(id('output.Vpc.VpcId')),
    CreateDefaultSubnet: creates(id('output.Subnet.SubnetId')),
    DeleteVpcEndpoints: deletes(id('input.VpcEndpointIds')),
  },
  AutoScaling: {
    CreateAutoScalingGroup: { ...creates(GROUP), resizes: true },
    UpdateAutoScalingGroup: { resizes: true },
    SetDesiredCapacity: { resizes: true },
    TerminateInstanceInAutoScalingGroup: { ...deletes(id('input.InstanceId')), tearsDown: true },
    DeleteAutoScalingGroup: { ...deletes(GROUP), tearsDown: true },
  },
  IAM: {
    CreateRole: NEW_ROLE,
    CreateServiceLinkedRole: NEW_ROLE,
    DeleteRole: deletes(['role', 'input.RoleName']),
    CreateInstanceProfile: creates(['profile', 'input.InstanceProfileName']),
    DeleteInstanceProfile: deletes(['profile', 'input.InstanceProfileName']),
    CreatePolicy: creates(['policy', 'output.Policy.Arn']),
    DeletePolicy: deletes(['policy', 'input.PolicyArn']),
    CreateUser: creates(['user', 'input.UserName']),
    DeleteUser: deletes(['user', 'input.UserName']),
  },
  S3: {
    CreateBucket: creates(['bucket', 'input.Bucket']),
    DeleteBucket: deletes(['bucket', 'input.Bucket']),
  },
  KMS: {
    CreateKey: creates(['key', 'output.KeyMetadata.KeyId'], ['key', 'output.KeyMetadata.Arn']),
    ScheduleKeyDeletion: deletes(['key', 'input.KeyId']),
    CreateAlias: creates(['alias', 'input.AliasName']),
    DeleteAlias: deletes(['alias', 'input.AliasName']),
  },
  Lambda: {
    CreateFunction: creates(FUNCTION),
    UpdateFunctionConfiguration: { ...creates(FUNCTION), onlyWith: 'Role' },
    // With a qualifier, it deletes only a version.
    DeleteFunction: { ...deletes(FUNCTION), notWith: 'Qualifier' },
  },
};
