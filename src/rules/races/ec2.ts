import { github, ids, type Race, type Subject } from './rule.js';

const ERROR_CODES = 'https://docs.aws.amazon.com/AWSEC2/latest/APIReference/errors-overview.html';

const SECURITY_GROUP: Subject = { thing: 'security-group', inMessage: /security group '(.+?)' does not exist/gi };
const KEY_PAIR: Subject = { thing: 'key-pair', inMessage: /key ?pair '(.+?)' does not exist/gi };
const TEMPLATE: Subject = { thing: 'template', inMessage: /template name '?([^\s,']+)/gi };

/** Each code goes with its own prefixes, since a new interface given as a gateway is a mistake, and no delay. */
const NOT_FOUND: [noun: string, code: string, ...subjects: Subject[]][] = [
  ['instance', 'InstanceID', ids('i')],
  ['Spot request', 'SpotInstanceRequestID|SpotFleetRequestId', ids('sir|sfr')],
  ['fleet', 'FleetId', ids('fleet')],
  ['volume', 'Volume|VolumeID', ids('vol')],
  ['snapshot', 'Snapshot|SnapshotID', ids('snap')],
  ['image', 'AMIID', ids('ami')],
  ['interface', 'NetworkInterfaceID', ids('eni')],
  ['address', 'AllocationID|ElasticIpID|Address', ids('eipalloc'), { thing: 'id', inMessage: /\d+\.\d+\.\d+\.\d+/g }],
  ['security group', 'Group|GroupId|SecurityGroupID', ids('sg'), SECURITY_GROUP],
  ['key pair', 'KeyPair', KEY_PAIR, ids('key')],
  ['placement group', 'PlacementGroup', { thing: 'placement-group', inMessage: /'(.+?)'/g }],
  ['template', 'LaunchTemplateId|LaunchTemplateName', TEMPLATE, ids('lt')],
  ['VPC', 'VpcID', ids('vpc')],
  ['subnet', 'SubnetID|Subnet', ids('subnet')],
  ['route table', 'RouteTableID', ids('rtb')],
  ['gateway', 'InternetGatewayID|EgressOnlyInternetGatewayId|GatewayID', ids('igw|eigw|vgw')],
  ['VPN gateway', 'VpnGatewayID', ids('vgw')],
  ['NAT gateway', 'NatGatewayID|NatGateway', ids('nat')],
  ['network ACL', 'NetworkAclID', ids('acl')],
  ['DHCP options', 'DhcpOptionID|DhcpOptionsID', ids('dopt')],
  ['endpoint', 'VpcEndpointId|VpcEndpoint', ids('vpce')],
  ['peering connection', 'VpcPeeringConnectionID', ids('pcx')],
];

const ABOUT_NOT_FOUND = `A new ${NOT_FOUND.map(([noun]) => noun).join(', ')} is not found`.replace(
  /, (?!.*, )/,
  ' or ',
);

/** EC2's refusal, relayed under another code by Auto Scaling, Lambda and others, or given under a vague one. */
export const RELAYED_FROM_EC2: Race[] = [
  {
    about: 'A new EC2 resource is not found, under a general error code',
    wait: 'if-new',
    code: /^(InvalidParameter\w*|Validation(Error)?|InvalidSubnet\w*|InvalidSecurityGroup\w*)$/,
    message: /do(es)? not exist|not found/i,
    subjects: [
      SECURITY_GROUP,
      KEY_PAIR,
      { thing: 'template', inMessage: /template name '?([^\s,']+)'?,? does not exist/gi },
      { thing: 'id', inMessage: /template ID '?(lt-[\w-]+)'?,? does not exist/gi },
      ids('sg|subnet|ami|snap|i'),
    ],
    source: github('hashicorp/packer/issues/1322'),
  },
];

const NEW_PROFILE: Race = {
  about: 'A new instance profile is refused',
  wait: 'passes',
  code: /^(InvalidParameter\w*|ValidationError|InvalidSpotFleetRequestConfig|IncorrectState)$/,
  message: /Invalid ?IAM ?Instance ?Profile|has no associated IAM Roles|InstanceIdentityProfileNotFound/i,
  source: github('hashicorp/terraform-provider-aws/issues/12533'),
};

export const EC2: Race[] = [
  NEW_PROFILE,
  ...NOT_FOUND.map(([, code, ...subjects]): Race => ({
    about: ABOUT_NOT_FOUND,
    wait: 'if-new',
    code: new RegExp(`^(Invalid)?(${code})\\.?(NotFound|Unknown)$`, 'i'),
    message: /^(?!.*different networks)/i,
    subjects,
    source: ERROR_CODES,
  })),
  {
    about: 'A new instance, volume, snapshot or image is not ready',
    wait: 'if-new',
    code: /^(Incorrect(Instance)?State|InvalidInstanceID|InvalidAMIID\.Unavailable|InvalidState)$/,
    message:
      /\bis not (in (the |a )?)?'?(running|available|completed)\b|\b(pending|creating)\b|never reached the 'running'/i,
    subjects: [ids('i|vol|snap|ami')],
    source: github('ansible-collections/amazon.aws/pull/497'),
  },
  {
    about: 'Another call is tagging the resource',
    wait: 'passes',
    code: /^ConcurrentTagAccess$/,
    source: ERROR_CODES,
  },
  {
    about: 'A delete is blocked by instances that are terminating',
    wait: 'after-teardown',
    code: /^(DependencyViolation|VolumeInUse|Invalid(Group|NetworkInterface|PlacementGroup|IPAddress)\.InUse)$/,
    operation: /^(Delete|Release|DetachInternetGateway)/,
    source: github('cloud-barista/cb-spider/issues/460'),
  },
];

export const AUTO_SCALING: Race[] = [
  NEW_PROFILE,
  {
    about: 'A new group is not found',
    wait: 'if-new',
    code: /^ValidationError$/,
    message:
      /^(AutoScalingGroup( name)?|Group \S+) not found|^AutoScalingGroup \S+ not found|^No such AutoScalingGroup/i,
    subjects: [
      { thing: 'group', at: 'input.AutoScalingGroupName' },
      { thing: 'group', at: 'input.Tags.ResourceId' },
    ],
    source: github('awsdocs/amazon-ec2-auto-scaling-user-guide/blob/master/doc_source/ts-as-instancelaunchfailure.md'),
  },
  {
    about: 'Another update is under way, or the service-linked role is not ready',
    wait: 'passes',
    code: /^(ResourceContention|ServiceLinkedRoleFailure)$/,
    source: 'https://docs.aws.amazon.com/autoscaling/ec2/APIReference/API_CreateAutoScalingGroup.html',
  },
  {
    about: 'A delete is blocked by a scaling activity',
    wait: 'after-teardown',
    code: /^ScalingActivityInProgress$/,
    operation: /^Delete/,
    source: github('cloud-custodian/cloud-custodian/issues/1689'),
  },
];
