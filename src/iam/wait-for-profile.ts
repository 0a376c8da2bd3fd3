import type { IAMClient, InstanceProfile } from '@aws-sdk/client-iam';
import { withClient } from '../core/call.js';
import { endedBy } from '../core/limit.js';
import type { SettleOptions } from '../core/options.js';
import { AGAIN, poll } from '../core/poll.js';
import { quote } from '../util/text.js';
import { InstanceProfileError } from './error.js';
import { describeSighting, explainSighting, lookUp, roleHint } from './profile.js';
import { arnIssues, nameIssues } from './validate.js';

/**
 * Waits until IAM shows the instance profile with a role, for up to `notFoundGraceMs`. EC2 may still refuse the profile
 * for some seconds after that, which `runInstances` waits out by itself.
 *
 * @throws {@link InstanceProfileError} if the profile stays missing or empty. A denial is AWS's own error, at once.
 */
export function waitForInstanceProfile(
  iam: IAMClient,
  nameOrArn: string,
  options: SettleOptions = {},
): Promise<InstanceProfile> {
  return withClient('read', 'IAM', iam, options, (call) => {
    const profile = typeof nameOrArn === 'string' ? nameOrArn : '';
    call.assertValid(profile.startsWith('arn:') ? arnIssues(profile, 'nameOrArn') : nameIssues(profile, 'nameOrArn'));
    let shown: string | undefined;
    call.describeWait(`IAM to show instance profile ${quote(profile)} with a role`, () => shown);

    return poll(call, async (grace) => {
      const sighting = await lookUp(call, iam, profile);
      shown = describeSighting(sighting, profile);
      call.emit({ type: 'profile-check', profile, status: sighting.status }, shown);
      if (sighting.status === 'ready') return sighting.profile;
      if (!grace.isOver()) return AGAIN;
      const waitedMs = grace.waitedMs();
      const message = await explainSighting(sighting, profile, waitedMs, () => roleHint(call.signal, iam, profile));
      throw endedBy('notFoundGraceMs', new InstanceProfileError(message, sighting.status, profile, waitedMs));
    });
  });
}
