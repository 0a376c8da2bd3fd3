import type * as IAM from '@aws-sdk/client-iam';
import { type Actions, AwsError, type RoleRecord, type World } from './world.js';

export const noSuch = (what: string): AwsError => new AwsError('NoSuchEntity', `${what} cannot be found.`, 404);
export const taken = (what: string): AwsError => new AwsError('EntityAlreadyExists', `${what} already exists.`, 409);
export const conflict = (first: string): AwsError =>
  new AwsError('DeleteConflict', `Cannot delete entity, must ${first} first.`, 409);

/** Whether IAM's own replicas have heard of something that happened at this time. */
export const iamShows = (world: World, at: Date | number | undefined): boolean =>
  Number(at) + world.options.iamDelayMs <= Date.now();

export function roleNamed(world: World, name = ''): RoleRecord {
  const record = world.roles.get(name.toLowerCase());
  if (!record) throw noSuch(`The role with name ${name}`);
  return record;
}

/** Like `roleNamed`, on a replica that is `iamDelayMs` behind. */
export function shownRole(world: World, name = ''): RoleRecord {
  const record = roleNamed(world, name);
  if (!iamShows(world, record.role.CreateDate)) throw noSuch(`The role with name ${name}`);
  return record;
}

const profilesOf = (world: World, { role }: RoleRecord): IAM.InstanceProfile[] =>
  [...world.profiles.values()].map(({ profile }) => profile).filter(({ Roles }) => Roles?.includes(role));

export const roleActions = {
  CreateRole(
    world,
    { RoleName = '', Path = '/', AssumeRolePolicyDocument = '', Description, Tags }: Partial<IAM.CreateRoleRequest>,
  ) {
    if (world.roles.has(RoleName.toLowerCase())) throw taken(`Role with name ${RoleName}`);
    const role = {
      RoleName,
      Path,
      Arn: world.iamArn(`role${Path}${RoleName}`),
      RoleId: world.newId('AROA'),
      CreateDate: new Date(),
      AssumeRolePolicyDocument: encodeURIComponent(AssumeRolePolicyDocument),
      Description,
      Tags,
    };
    world.roles.set(RoleName.toLowerCase(), { role, attached: new Set(), inline: new Map() });
    return { Role: role };
  },
  GetRole: (world, { RoleName }: IAM.GetRoleRequest) => ({ Role: shownRole(world, RoleName).role }),
  DeleteRole(world, { RoleName = '' }: IAM.DeleteRoleRequest) {
    const record = roleNamed(world, RoleName);
    if (profilesOf(world, record).length > 0) throw conflict('remove roles from instance profile');
    if (record.attached.size > 0) throw conflict('detach all policies');
    if (record.inline.size > 0) throw conflict('delete policies');
    world.roles.delete(RoleName.toLowerCase());
  },
  ListInstanceProfilesForRole: (world, { RoleName }: IAM.ListInstanceProfilesForRoleRequest) => ({
    InstanceProfiles: profilesOf(world, roleNamed(world, RoleName)),
  }),
} satisfies Actions;
