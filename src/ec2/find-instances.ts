import type { EC2Client, Instance } from '@aws-sdk/client-ec2';
import { batch, orThrow } from '../core/batch.js';
import { withClient } from '../core/call.js';
import { textIssues } from '../core/errors.js';
import type { SettleOptions } from '../core/options.js';
import { AGAIN, poll } from '../core/poll.js';
import { tokenFor } from '../core/token.js';
import { quote } from '../util/text.js';
import { RESERVATIONS_BY_TOKEN } from './instances/describe.js';
import { isDead } from './instances/state.js';
import { possibleTokens } from './launch/token.js';

/**
 * Gives the live instances that `runInstances` launched under a key, such as for a rollback after an
 * {@link OutcomeUnknownError}. It only reads. A new instance shows late, so it says "none" only after `notFoundGraceMs`.
 */
export function findInstances(
  ec2: EC2Client,
  idempotencyKey: string,
  options: SettleOptions = {},
): Promise<Instance[]> {
  return withClient('read', 'EC2', ec2, options, (call) => {
    call.refuse(textIssues(idempotencyKey, 'idempotencyKey', 'a key', "Give the launch's idempotencyKey."));
    const tokens = possibleTokens(tokenFor('RunInstances', undefined, idempotencyKey));
    call.waitFor(`any instance of key ${quote(idempotencyKey)} to show`);

    return poll(call.signal, async () => {
      const isLast = call.elapsedMs() >= call.notFoundGraceMs;
      const reservations = orThrow(await batch(call, ec2, RESERVATIONS_BY_TOKEN, tokens));
      const instances = reservations.flatMap(({ Instances }) => Instances ?? []);
      return instances.length > 0 || isLast ? instances.filter((instance) => !isDead(instance)) : AGAIN;
    });
  });
}
