import type { IamInstanceProfileSpecification } from '@aws-sdk/client-ec2';
import type * as IAM from '@aws-sdk/client-iam';
import { conflict, iamShows, noSuch, roleNamed, taken } from './roles.js';
import { type Actions, AwsError, invalid, type ProfileRecord, type World } from './world.js';

function profileNamed(world: World, name = ''): ProfileRecord {
  const record = world.profiles.get(name.toLowerCase());
  if (!record) throw noSuch(`Instance Profile ${name}`);
  return record;
}

export const profileActions = {
  CreateInstanceProfile(world, { InstanceProfileName = '', Path = '/' }: IAM.CreateInstanceProfileRequest) {
    if (world.profiles.has(InstanceProfileName.toLowerCase())) throw taken(`Instance Profile ${InstanceProfileName}`);
    const Arn = world.iamArn(`instance-profile${Path}${InstanceProfileName}`);
    const profile = {
      InstanceProfileName,
      Path,
      Arn,
      InstanceProfileId: world.newId('AIPA'),
      CreateDate: new Date(),
      Roles: [],
    };
    world.profiles.set(InstanceProfileName.toLowerCase(), { profile, createdAt: Date.now(), roleAddedAt: Infinity });
    return { InstanceProfile: profile };
  },
  DeleteInstanceProfile(world, { InstanceProfileName = '' }: IAM.DeleteInstanceProfileRequest) {
    if (profileNamed(world, InstanceProfileName).profile.Roles?.length)
      throw conflict('remove roles from instance profile');
    world.profiles.delete(InstanceProfileName.toLowerCase());
  },
  AddRoleToInstanceProfile(world, { InstanceProfileName, RoleName }: IAM.AddRoleToInstanceProfileRequest) {
    const [record, { role }] = [profileNamed(world, InstanceProfileName), roleNamed(world, RoleName)];
    if (record.profile.Roles?.length) {
      throw new AwsError('LimitExceeded', 'Cannot exceed quota for InstanceSessionsPerInstanceProfile: 1', 409);
    }
    [record.profile.Roles, record.roleAddedAt] = [[role], Date.now()];
  },
  RemoveRoleFromInstanceProfile(world, { InstanceProfileName, RoleName }: IAM.RemoveRoleFromInstanceProfileRequest) {
    const [record, { role }] = [profileNamed(world, InstanceProfileName), roleNamed(world, RoleName)];
    if (!record.profile.Roles?.includes(role))
      throw noSuch(`Role ${RoleName} in Instance Profile ${InstanceProfileName}`);
    [record.profile.Roles, record.roleAddedAt] = [[], Infinity];
  },
  GetInstanceProfile(world, { InstanceProfileName }: IAM.GetInstanceProfileRequest) {
    const { profile, createdAt, roleAddedAt } = profileNamed(world, InstanceProfileName);
    if (!iamShows(world, createdAt)) throw noSuch(`Instance Profile ${InstanceProfileName}`);
    return { InstanceProfile: iamShows(world, roleAddedAt) ? profile : { ...profile, Roles: [] } };
  },
} satisfies Actions;

/** The ARN of a profile, if the replica of EC2 that answers has heard of it and of its role. */
export function resolveProfile(
  world: World,
  { Name, Arn }: IamInstanceProfileSpecification = {},
  at = Date.now(),
): string | undefined {
  if (!Name && !Arn) return undefined;
  if (Name && Arn) {
    const message =
      "The parameter 'iamInstanceProfile.name' may not be used in combination with 'iamInstanceProfile.arn'";
    throw new AwsError('InvalidParameterCombination', message);
  }
  const { propagationMs, staleMs } = world.options;
  const seenUpTo = at - propagationMs - (world.random() < 0.5 ? staleMs : 0);
  const record = Name
    ? world.profiles.get(Name.toLowerCase())
    : [...world.profiles.values()].find(({ profile }) => profile.Arn === Arn);
  if (!record || record.createdAt > seenUpTo) {
    const [value, field, word] = Name ? [Name, 'name', 'name'] : [Arn, 'arn', 'ARN'];
    throw invalid(
      `Value (${value}) for parameter iamInstanceProfile.${field} is invalid. Invalid IAM Instance Profile ${word}`,
    );
  }
  if (record.roleAddedAt > seenUpTo)
    throw invalid(`IAM Instance Profile "${record.profile.Arn}" has no associated IAM Roles`);
  return record.profile.Arn;
}
