import type { EC2Client } from '@aws-sdk/client-ec2';
import { withClient } from '../core/call.js';
import { textIssues } from '../core/errors.js';
import type { SettleOptions } from '../core/options.js';
import { quote } from '../util/text.js';
import { isDead, type KnownInstance } from './instances/state.js';
import { findLaunches } from './launch/find.js';
import { tokensOfKey } from './launch/token.js';

/**
 * Gives the live instances that `runInstances` or `launchFirstAvailable` launched under a key, such as for a rollback
 * after an {@link OutcomeUnknownError}. It only reads. Instances show late, and not together, so it watches until their
 * launch is `notFoundGraceMs` old, and says "none" only after that time.
 */
export function findInstances(
  ec2: EC2Client,
  idempotencyKey: string,
  options: SettleOptions = {},
): Promise<KnownInstance[]> {
  return withClient('read', 'EC2', ec2, options, async (call) => {
    call.assertValid(textIssues(idempotencyKey, 'idempotencyKey', 'a key', "Give the launch's idempotencyKey."));
    call.describeWait(`any instance of key ${quote(idempotencyKey)} to show`);
    const launches = await findLaunches(call, ec2, { tokens: tokensOfKey(idempotencyKey), mayBeNew: true });
    return launches.flatMap(({ Instances }) => Instances.filter((instance) => !isDead(instance))) as KnownInstance[];
  });
}
