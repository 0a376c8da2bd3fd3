import type { IAMClient, InstanceProfile } from '@aws-sdk/client-iam';
import { type Call, replyOf, withCall } from '../core/call.js';
import { NO_TIME, notFoundUpTo, request } from '../core/retry.js';
import { outputOf } from '../sdk/outcome.js';
import { quote, seconds } from '../util/text.js';

/** What IAM showed. A `namesake` is the ARN of a profile with the same name, but another account or path. */
export type Sighting =
  { status: 'not-found'; namesake?: string } | { status: 'no-role' | 'ready'; profile: InstanceProfile };

const WORDS = { 'not-found': 'does not show', 'no-role': 'shows no role in', ready: 'shows a role in' };
export const describeSighting = ({ status }: Sighting, profile: string): string =>
  `IAM ${WORDS[status]} instance profile ${quote(profile)}.`;

/** IAM looks a profile up by its name alone, which ends its ARN. */
export const nameOf = (nameOrArn: string): string => nameOrArn.slice(nameOrArn.lastIndexOf('/') + 1);

/**
 * Loaded late, to keep it out of a cold start. The caller has made an IAM client, so it is in the module cache by now.
 * Under a loader such as tsx even that takes real time, and the timer keeps a test's fake clock from running out first.
 */
function loadIam(): Promise<typeof import('@aws-sdk/client-iam')> {
  let timer: NodeJS.Timeout | undefined;
  const renew = (): void => void (timer = setTimeout(renew, 1));
  renew();
  return import('@aws-sdk/client-iam').finally(() => clearTimeout(timer));
}

export async function lookUp(call: Call, iam: IAMClient, nameOrArn: string): Promise<Sighting> {
  const { GetInstanceProfileCommand: Get } = await loadIam();
  const input = { InstanceProfileName: nameOf(nameOrArn) };
  const outcome = await request(call, iam, 'GetInstanceProfile', () => new Get(input), notFoundUpTo(NO_TIME));
  const missing = outcome.type !== 'answered' && outcome.reason === 'not-found';
  const profile = missing ? undefined : replyOf(call, 'GetInstanceProfile', outputOf(outcome)).InstanceProfile;
  if (!profile) return { status: 'not-found' };
  const { Arn = nameOrArn, Roles = [] } = profile;
  const isOther = nameOrArn.startsWith('arn:') && Arn.toLowerCase() !== nameOrArn.toLowerCase();
  return isOther ? { status: 'not-found', namesake: Arn } : { status: Roles.length ? 'ready' : 'no-role', profile };
}

/** The usual mistake is a role's name. This only improves a message, so it gets little time and never fails. */
export async function roleHint(signal: AbortSignal, iam: IAMClient, nameOrArn: string): Promise<string> {
  const RoleName = nameOf(nameOrArn);
  try {
    const { ListInstanceProfilesForRoleCommand: List } = await loadIam();
    const outcome = await withCall(
      'read',
      { signal, timeoutMs: 1500 },
      (call) => request(call, iam, 'ListInstanceProfilesForRole', () => new List({ RoleName }), notFoundUpTo(NO_TIME)),
      null,
    );
    const { InstanceProfiles = [] } = outputOf(outcome);
    const names = InstanceProfiles.map(({ InstanceProfileName }) => quote(InstanceProfileName)).join(' or ');
    const advice = names ? `its instance profile is ${names}` : 'create an instance profile and add the role to it';
    return `${quote(RoleName)} is a role; ${advice}.`;
  } catch {
    return 'Check the name and the account, or raise notFoundGraceMs.';
  }
}

/** Explains a profile that IAM has shown missing, or empty, for the whole grace time. */
export async function explainSighting(
  sighting: Sighting,
  profile: string,
  waitedMs: number,
  hint: () => Promise<string>,
): Promise<string> {
  const [subject, time] = [`Instance profile ${quote(profile)}`, seconds(waitedMs)];
  if (sighting.status !== 'not-found') {
    return `${subject} has no role (IAM showed none for ${time}). Add one with AddRoleToInstanceProfile.`;
  }
  return sighting.namesake
    ? `${subject} is not the one that IAM has, ${quote(sighting.namesake)}. Check the account and the path.`
    : `${subject} does not exist (IAM reported it missing for ${time}). ${await hint()}`;
}
