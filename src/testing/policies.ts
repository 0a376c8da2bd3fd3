import type * as IAM from '@aws-sdk/client-iam';
import { iamShows, noSuch, shownRole, taken } from './roles.js';
import { type Actions, AwsError, type World } from './world.js';

/** IAM's default quota. */
const POLICIES_PER_ROLE = 10;

const nameIn = (arn: string): string => arn.slice(arn.lastIndexOf('/') + 1);

/** Any policy of AWS's own passes. */
function policyAt(world: World, Arn = '', missing = 'was not found'): IAM.Policy {
  if (/^arn:[\w-]+:iam::aws:policy\//.test(Arn)) return { Arn, PolicyName: nameIn(Arn) };
  const policy = world.policies.get(nameIn(Arn).toLowerCase());
  if (policy?.Arn === Arn && iamShows(world, policy.CreateDate)) return policy;
  throw new AwsError('NoSuchEntity', `Policy ${Arn} ${missing}.`, 404);
}

function checkDocument(document = ''): string {
  try {
    JSON.parse(document);
    return document;
  } catch {
    throw new AwsError('MalformedPolicyDocument', 'Syntax errors in policy.');
  }
}

function inlinePolicy(world: World, { RoleName, PolicyName = '' }: IAM.GetRolePolicyRequest): string {
  const document = shownRole(world, RoleName).inline.get(PolicyName);
  if (document === undefined) throw noSuch(`The role policy with name ${PolicyName}`);
  return document;
}

export const policyActions: Actions = {
  CreatePolicy(world, { PolicyName = '', Path = '/', PolicyDocument }: IAM.CreatePolicyRequest) {
    checkDocument(PolicyDocument);
    if (world.policies.has(PolicyName.toLowerCase())) throw taken(`A policy called ${PolicyName}`);
    const Arn = world.iamArn(`policy${Path}${PolicyName}`);
    const Policy = {
      PolicyName,
      Path,
      Arn,
      PolicyId: world.newId('ANPA'),
      DefaultVersionId: 'v1',
      CreateDate: new Date(),
    };
    world.policies.set(PolicyName.toLowerCase(), Policy);
    return { Policy };
  },
  GetPolicy: (world, { PolicyArn }: IAM.GetPolicyRequest) => ({ Policy: policyAt(world, PolicyArn) }),
  DeletePolicy(world, { PolicyArn = '' }: IAM.DeletePolicyRequest) {
    policyAt(world, PolicyArn);
    if ([...world.roles.values()].some(({ attached }) => attached.has(PolicyArn))) {
      throw new AwsError('DeleteConflict', 'Cannot delete a policy attached to entities.', 409);
    }
    world.policies.delete(nameIn(PolicyArn).toLowerCase());
  },
  AttachRolePolicy(world, { RoleName, PolicyArn = '' }: IAM.AttachRolePolicyRequest) {
    const { attached } = shownRole(world, RoleName);
    policyAt(world, PolicyArn, 'does not exist or is not attachable');
    if (attached.size >= POLICIES_PER_ROLE && !attached.has(PolicyArn)) {
      throw new AwsError('LimitExceeded', `Cannot exceed quota for PoliciesPerRole: ${POLICIES_PER_ROLE}`, 409);
    }
    attached.add(PolicyArn);
  },
  DetachRolePolicy(world, { RoleName, PolicyArn = '' }: IAM.DetachRolePolicyRequest) {
    if (!shownRole(world, RoleName).attached.delete(PolicyArn)) {
      throw new AwsError('NoSuchEntity', `Policy ${PolicyArn} was not found.`, 404);
    }
  },
  ListAttachedRolePolicies: (world, { RoleName }: IAM.ListAttachedRolePoliciesRequest) => ({
    AttachedPolicies: [...shownRole(world, RoleName).attached].map((PolicyArn) => ({
      PolicyArn,
      PolicyName: nameIn(PolicyArn),
    })),
  }),
  PutRolePolicy(world, { RoleName, PolicyName = '', PolicyDocument }: IAM.PutRolePolicyRequest) {
    shownRole(world, RoleName).inline.set(PolicyName, checkDocument(PolicyDocument));
  },
  GetRolePolicy: (world, input: IAM.GetRolePolicyRequest) => ({
    ...input,
    PolicyDocument: encodeURIComponent(inlinePolicy(world, input)),
  }),
  DeleteRolePolicy(world, input: IAM.DeleteRolePolicyRequest) {
    inlinePolicy(world, input);
    shownRole(world, input.RoleName).inline.delete(input.PolicyName ?? '');
  },
  ListRolePolicies: (world, { RoleName }: IAM.ListRolePoliciesRequest) => ({
    PolicyNames: [...shownRole(world, RoleName).inline.keys()],
  }),
};
