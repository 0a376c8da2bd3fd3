import type * as EC2 from '@aws-sdk/client-ec2';
import { list } from './listing.js';
import { DEFAULT_GROUP, DEFAULT_VPC } from './network.js';
import { tagsFor } from './tags.js';
import { ACCOUNT, type Actions, AwsError, type World } from './world.js';

type Reference = Pick<EC2.SecurityGroup, 'GroupId' | 'GroupName'>;
type RuleChange = Reference &
  Pick<EC2.AuthorizeSecurityGroupIngressRequest, 'IpPermissions' | 'IpProtocol' | 'FromPort' | 'ToPort' | 'CidrIp'>;

const lookUp = (world: World, { GroupId, GroupName }: Reference): EC2.SecurityGroup | undefined =>
  GroupId
    ? world.securityGroups.get(GroupId)
    : [...world.securityGroups.values()].find((one) => one.GroupName === GroupName);

function find(world: World, reference: Reference, at?: number): EC2.SecurityGroup {
  const group = lookUp(world, reference);
  if (group && world.shows(group.GroupId, at)) return group;
  const words = reference.GroupId
    ? `'${reference.GroupId}' does not exist`
    : `'${reference.GroupName}' does not exist in default VPC '${DEFAULT_VPC}'`;
  throw new AwsError('InvalidGroup.NotFound', `The security group ${words}`);
}

/** The groups of a launch. One that the simulator never created passes. */
export function groupsOf(world: World, request: Partial<EC2.RunInstancesRequest>, at: number): Reference[] {
  const ids = [
    ...(request.SecurityGroupIds ?? []),
    ...(request.NetworkInterfaces ?? []).flatMap(({ Groups = [] }) => Groups),
  ];
  const references: Reference[] = [
    // A name works in place of an id.
    ...ids.map((id) => (lookUp(world, { GroupName: id }) ? { GroupName: id } : { GroupId: id })),
    ...(request.SecurityGroups ?? []).map((GroupName) => ({ GroupName })),
  ];
  return (references.length > 0 ? references : [{ GroupId: DEFAULT_GROUP }]).map((reference) => {
    const isOurs = lookUp(world, reference) ?? world.deleted.has(reference.GroupId ?? `group ${reference.GroupName}`);
    const { GroupId, GroupName } = isOurs ? find(world, reference, at) : reference;
    return { GroupId, GroupName };
  });
}

/** A request's rules, one for each source. */
function rulesIn(world: World, { IpPermissions, CidrIp, ...rest }: RuleChange): EC2.IpPermission[] {
  return (IpPermissions ?? [{ ...rest, IpRanges: [{ CidrIp }] }]).flatMap(
    ({ IpProtocol, FromPort, ToPort, ...sources }) =>
      [
        ...(sources.IpRanges ?? []).map((range) => ({ IpRanges: [range] })),
        ...(sources.Ipv6Ranges ?? []).map((range) => ({ Ipv6Ranges: [range] })),
        ...(sources.PrefixListIds ?? []).map((prefixes) => ({ PrefixListIds: [prefixes] })),
        ...(sources.UserIdGroupPairs ?? []).map((pair) => ({
          UserIdGroupPairs: [{ GroupId: lookUp(world, pair) ? find(world, pair).GroupId : pair.GroupId }],
        })),
      ].map((source) => ({ IpProtocol, FromPort, ToPort, ...source })),
  );
}

const keyOf = (rule: EC2.IpPermission): string =>
  JSON.stringify(rule, (key, value: unknown) => (key === 'Description' ? undefined : value));

const change =
  (side: 'IpPermissions' | 'IpPermissionsEgress', adds: boolean) =>
  (world: World, input: RuleChange): object => {
    const group = find(world, input);
    const [rules, asked] = [group[side] ?? [], rulesIn(world, input)];
    const [has, askedKeys] = [new Set(rules.map(keyOf)), asked.map(keyOf)];
    if (adds && askedKeys.some((key) => has.has(key)))
      throw new AwsError('InvalidPermission.Duplicate', 'the specified rule already exists');
    if (!adds && !askedKeys.every((key) => has.has(key))) {
      throw new AwsError('InvalidPermission.NotFound', 'The specified rule does not exist in this security group.');
    }
    group[side] = adds ? [...rules, ...asked] : rules.filter((rule) => !askedKeys.includes(keyOf(rule)));
    return { Return: true };
  };

function isHeld(world: World, id: string | undefined): boolean {
  const byInstance = [...world.instances.values()].some(
    ({ instance, death }) =>
      instance.SecurityGroups?.some(({ GroupId }) => GroupId === id) &&
      Date.now() < (death?.at ?? Infinity) + world.options.releaseMs,
  );
  const byRule = [...world.securityGroups.values()]
    .filter(({ GroupId }) => GroupId !== id)
    .flatMap(({ IpPermissions = [], IpPermissionsEgress = [] }) => [...IpPermissions, ...IpPermissionsEgress])
    .some(({ UserIdGroupPairs }) => UserIdGroupPairs?.[0]?.GroupId === id);
  return byInstance || byRule;
}

export const securityGroupActions: Actions = {
  CreateSecurityGroup(world, input: EC2.CreateSecurityGroupRequest) {
    const { GroupName, Description, VpcId = DEFAULT_VPC } = input;
    if (!GroupName || !Description) {
      throw new AwsError(
        'MissingParameter',
        `The request must contain the parameter ${GroupName ? 'GroupDescription' : 'GroupName'}`,
      );
    }
    if ([...world.securityGroups.values()].some((one) => one.GroupName === GroupName && one.VpcId === VpcId)) {
      throw new AwsError(
        'InvalidGroup.Duplicate',
        `The security group '${GroupName}' already exists for VPC '${VpcId}'`,
      );
    }
    const GroupId = world.addResource('sg', tagsFor(input, 'security-group'));
    const IpPermissionsEgress = [{ IpProtocol: '-1', IpRanges: [{ CidrIp: '0.0.0.0/0' }] }];
    world.securityGroups.set(GroupId, {
      GroupId,
      GroupName,
      Description,
      VpcId,
      OwnerId: ACCOUNT,
      IpPermissions: [],
      IpPermissionsEgress,
    });
    return { GroupId };
  },
  DeleteSecurityGroup(world, input: EC2.DeleteSecurityGroupRequest) {
    const { GroupId = '', GroupName } = find(world, input);
    if (GroupId === DEFAULT_GROUP)
      throw new AwsError('CannotDelete', 'The default security group cannot be deleted by a user');
    if (isHeld(world, GroupId)) throw new AwsError('DependencyViolation', `resource ${GroupId} has a dependent object`);
    world.securityGroups.delete(GroupId);
    world.resources.delete(GroupId);
    world.deleted.add(GroupId).add(`group ${GroupName}`);
  },
  DescribeSecurityGroups(world, input: EC2.DescribeSecurityGroupsRequest) {
    const named = input.GroupNames?.map((GroupName) => find(world, { GroupName }).GroupId) ?? [];
    const groups = world
      .visible('sg', [...(input.GroupIds ?? []), ...named])
      .map((id) => ({ ...world.securityGroups.get(id), Tags: world.tags(id) }));
    return list(world, 'SecurityGroups', groups, input, {
      'group-id': ({ GroupId }) => GroupId,
      'group-name': ({ GroupName }) => GroupName,
      'vpc-id': ({ VpcId }) => VpcId,
    });
  },
  AuthorizeSecurityGroupIngress: change('IpPermissions', true),
  AuthorizeSecurityGroupEgress: change('IpPermissionsEgress', true),
  RevokeSecurityGroupIngress: change('IpPermissions', false),
  RevokeSecurityGroupEgress: change('IpPermissionsEgress', false),
};
