import type { EC2Client } from '@aws-sdk/client-ec2';
import { withClient } from '../core/call.js';
import { type InputIssue, issue } from '../core/errors.js';
import type { SettleOptions } from '../core/options.js';
import { quote, seconds } from '../util/text.js';
import type { KnownInstance } from './instances/state.js';
import { InstanceWait } from './instances/wait.js';

function argumentIssues(ids: unknown, state: unknown): InputIssue[] {
  const areIds = Array.isArray(ids) && Array.from(ids).every((id) => typeof id === 'string' && id !== '');
  const isState = state === 'running' || state === 'stopped' || state === 'terminated';
  const problem = `${typeof state === 'string' ? quote(state) : 'This'} is not a state to wait for.`;
  return [
    ...(areIds ? [] : issue('instanceIds', 'It is not a list of ids.', "Give one like ['i-0123abcd'].")),
    ...(isState ? [] : issue('state', problem, "Give 'running', 'stopped' or 'terminated'.")),
  ];
}

/**
 * Waits until the instances are in a state, by default for up to 10 minutes, and gives them as described, in the order
 * asked. For `'terminated'`, an id that EC2 does not know counts as gone, and comes back with only its id and state.
 *
 * @throws {@link InstanceStateError} if one dies or time runs out; {@link InvalidInputError} for an id that is still
 * unknown after `notFoundGraceMs`. A denial is AWS's own error, at once.
 */
export function waitForInstances(
  ec2: EC2Client,
  instanceIds: readonly string[],
  state: 'running' | 'stopped' | 'terminated',
  options: SettleOptions = {},
): Promise<KnownInstance[]> {
  return withClient('read', 'EC2', ec2, options, async (call) => {
    call.assertValid(argumentIssues(instanceIds, state));
    const wait = new InstanceWait(call, ec2, [...instanceIds]);

    // If no instance has shown, we cannot say that any exists.
    const unknown = await wait.reach(state, call.grace.ms, (timeUp) =>
      wait.instances().length > 0 ? wait.error('timeout', timeUp.message, timeUp) : undefined,
    );
    call.assertValid(
      unknown.map((id) => ({
        path: `instanceIds[${wait.ids.indexOf(id)}]`,
        problem: `Instance ${quote(id)} does not exist (it was not found for ${seconds(call.grace.ms)}).`,
        fix: 'Check the id and the region, or raise notFoundGraceMs.',
      })),
      'notFoundGraceMs',
    );
    return wait.instances() as KnownInstance[];
  });
}
