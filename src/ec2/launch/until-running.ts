import { AssociateIamInstanceProfileCommand, type EC2Client, type Instance } from '@aws-sdk/client-ec2';
import { usualBudget } from '../../core/budget.js';
import type { Call } from '../../core/call.js';
import { endedBy } from '../../core/limit.js';
import { orThrow } from '../../core/lookup.js';
import { AGAIN, poll } from '../../core/poll.js';
import { type Policy, request } from '../../core/retry.js';
import { nameOf } from '../../iam/profile.js';
import { profileSource } from '../../iam/source.js';
import { listOf, quote, relay } from '../../util/text.js';
import { InstanceStateError } from '../instances/error.js';
import { idsOf, isSettled } from '../instances/state.js';
import type { InstanceWait } from '../instances/wait.js';
import { templateAsUsed } from '../tagging/pending.js';
import type { LaunchSettings } from './blueprint.js';
import { readTemplate } from './read-blueprint.js';

/** The name or ARN of the profile that an instance was launched with, if any. */
async function wantedProfile(
  call: Call,
  ec2: EC2Client,
  launch: LaunchSettings,
  instance: Instance,
): Promise<string | undefined> {
  const template = templateAsUsed(launch.LaunchTemplate, instance);
  const { profile } = profileSource(launch);
  if (profile || !template) return profile;
  return profileSource(orThrow(await readTemplate(call, ec2, template))[0] ?? {}).profile;
}

async function associate(call: Call, ec2: EC2Client, instanceId: string, profile: string): Promise<void> {
  const input = {
    InstanceId: instanceId,
    IamInstanceProfile: profile.startsWith('arn:') ? { Arn: profile } : { Name: profile },
  };
  // We have just seen the instance run, so a replica that says otherwise is behind.
  const policy: Policy = ({ reason }, usual) =>
    reason === 'not-found' || reason === 'not-running' ? usualBudget(call, { reason: 'propagation' }) : usual;
  const command = (): AssociateIamInstanceProfileCommand => new AssociateIamInstanceProfileCommand(input);
  const outcome = await request(call, ec2, 'AssociateIamInstanceProfile', command, policy);
  if (outcome.type === 'answered') {
    const message = `EC2 launched ${instanceId} without instance profile ${quote(profile)}, so it was associated now.`;
    call.emit({ type: 'profile-associated', instanceId, profile }, message);
    // "There is an existing association" means that EC2's own has arrived.
  } else if (outcome.reason !== 'has-profile') throw outcome.error;
}

/** What an instance can have been launched from. Only for a fleet can there be several. */
type LaunchesOf = (instance: Instance) => LaunchSettings[];

/** EC2 can accept a launch with a very new profile, and attach none. */
async function attachProfiles(wait: InstanceWait, launchesOf: LaunchesOf, repeatable: boolean): Promise<void> {
  const { call, ec2 } = wait;
  const wanted = new Map<string | undefined, string[]>();
  const lacking = (): Instance[] =>
    wait.instances().filter((one) => !one.IamInstanceProfile && wanted.has(one.InstanceId));
  for (const instance of wait.instances().filter(({ IamInstanceProfile }) => !IamInstanceProfile)) {
    const profiles: (string | undefined)[] = [];
    for (const launch of launchesOf(instance)) profiles.push(await wantedProfile(call, ec2, launch, instance));
    // If any possible source of the instance names no profile, then having none is no fault.
    if (profiles.every((profile) => profile !== undefined)) wanted.set(instance.InstanceId, profiles);
  }
  if (lacking().length === 0) return;

  const old = lacking().filter((one) => repeatable && isSettled(one, call.startedOn(ec2)));
  if (old.length > 0) {
    throw new Error(`An earlier call launched ${listOf(idsOf(old))}, whose profile may have been removed on purpose.`);
  }
  call.describeWait(`the instance profile to show on ${listOf(idsOf(lacking()))}`);
  const showsWithin = (ms: number): Promise<boolean> =>
    poll(call, async (grace) => {
      await wait.look('running');
      return lacking().length === 0 || (!grace.isOver(ms) && AGAIN);
    });
  if (await showsWithin(call.grace.ms)) return;
  const unsure: string[] = [];
  for (const id of idsOf(lacking())) {
    const [profile = '', ...others] = wanted.get(id) ?? [];
    const isCertain = others.every((other) => nameOf(other).toLowerCase() === nameOf(profile).toLowerCase());
    if (isCertain) await associate(call, ec2, id, profile);
    else unsure.push(id);
  }
  if (unsure.length > 0) {
    throw new Error(
      `The fleet's reply does not show which override launched ${listOf(unsure)}, so none was associated.`,
    );
  }
  if (!(await showsWithin(call.propagation.ms)))
    throw endedBy(
      'propagationTimeoutMs',
      new Error('It was associated, but has not shown within propagationTimeoutMs.'),
    );
}

/** Waits until newly launched instances run, with their profile. Whatever stops it carries their ids. */
export async function untilRunning(
  wait: InstanceWait,
  launchesOf: LaunchesOf,
  repeatable: boolean,
): Promise<Instance[]> {
  const failAs =
    (reason: InstanceStateError['reason'], what: string) =>
    (error: unknown): never => {
      throw error instanceof InstanceStateError ? error : wait.error(reason, `${what} ${relay(error)}`, error);
    };
  // AWS has just given us these ids, so "not found" is certainly a delay.
  const unknown = await wait
    .reach('running', wait.call.propagation.ms)
    .catch(failAs('timeout', 'The wait ended early.'));
  if (unknown.length > 0) {
    const message = `EC2 launched ${listOf(unknown)}, but has not shown it within propagationTimeoutMs.`;
    throw endedBy('propagationTimeoutMs', wait.error('timeout', message));
  }
  await attachProfiles(wait, launchesOf, repeatable).catch(
    failAs('no-profile', 'An instance is running with no instance profile.'),
  );
  return wait.instances();
}
