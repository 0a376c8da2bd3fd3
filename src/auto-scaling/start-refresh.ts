import {
  type AutoScalingClient,
  StartInstanceRefreshCommand,
  type StartInstanceRefreshCommandInput,
  type StartInstanceRefreshCommandOutput,
  StartInstanceRefreshType$,
} from '@aws-sdk/client-auto-scaling';
import { type Call, replyOf, withClient } from '../core/call.js';
import { type Attempt, create } from '../core/create.js';
import type { SettleOptions } from '../core/options.js';
import { sendPaced } from '../core/retry.js';
import { diagnoseProfile } from '../iam/diagnosis.js';
import { readInput } from '../input/read-input.js';
import { answered, noAnswer, type Outcome } from '../sdk/outcome.js';
import { quote, relay } from '../util/text.js';
import { WaitError } from '../wait/error.js';
import { afterNoAnswer, afterRefusal, type Start, type Started } from './refresh-recovery.js';
import { refreshIssues } from './validate.js';
import { reachSuccess } from './wait-for-refresh.js';

const operation = 'StartInstanceRefresh';

async function sendOnce({ call, client, request }: Start, hold: () => Promise<void>): Promise<Outcome<Started>> {
  const outcome = await sendPaced(call, client, operation, new StartInstanceRefreshCommand(request), hold);
  if (outcome.type !== 'answered') return outcome;
  const output = replyOf(call, operation, outcome.output);
  // A stubbed `send` gives no status, and may give what it likes.
  return output.InstanceRefreshId || !output.$metadata?.httpStatusCode ? answered({ output }) : noAnswer('a refresh');
}

/** Whatever stops the wait gives the refresh's id. */
async function untilSuccess(
  call: Call,
  client: AutoScalingClient,
  groupName: string,
  refreshId: string,
): Promise<void> {
  try {
    // AWS has just given us the id, so "not found" is certainly a delay.
    await reachSuccess(call, client, groupName, refreshId, call.propagation);
  } catch (error) {
    if (error instanceof WaitError && error.output) throw error;
    const message = `Refresh ${refreshId} of group ${quote(groupName)} has started, but the wait for it ended early. ${relay(error)}`;
    throw new WaitError(message, 'timeout', { InstanceRefreshId: refreshId, AutoScalingGroupName: groupName }, error);
  }
}

/**
 * StartInstanceRefresh that starts one refresh at most. It validates the input, retries propagation errors, and after a
 * lost reply looks for its own refresh. It waits for another refresh only if that is being cancelled. With
 * `until: 'running'` it also waits for its own to succeed, as {@link waitForInstanceRefresh} does.
 *
 * @throws {@link InvalidInputError}, {@link InstanceProfileError} or {@link DeadlineError} when no refresh was started;
 * {@link WaitError} when one was; {@link OutcomeUnknownError} when one may have been. Any other error is AWS's own, such
 * as `InstanceRefreshInProgressFault`.
 */
export function startInstanceRefresh(
  autoScaling: AutoScalingClient,
  input: StartInstanceRefreshCommandInput,
  options: SettleOptions = {},
): Promise<StartInstanceRefreshCommandOutput> {
  return withClient('create', 'Auto Scaling', autoScaling, options, async (call) => {
    const request = readInput(call, StartInstanceRefreshType$, input)(refreshIssues);
    const groupName = request.AutoScalingGroupName ?? '';
    const start = { call, client: autoScaling, request };

    const { output: started } = await create<Started, Attempt>(call, {
      operation,
      first: {},
      groupName,
      howToSettle: () =>
        `Look at the refreshes of group ${quote(groupName)} before you repeat the call, which could start a second one.`,
      repeatable: false,
      diagnosis: diagnoseProfile(call, operation, request.DesiredConfiguration ?? {}),
      send: (_attempt, _mayExist, hold) => sendOnce(start, hold),
      recover: (failure, _, mayExist) => (mayExist ? afterNoAnswer : afterRefusal)(start, failure),
    });
    const { output, isAdopted } = started;
    const refreshId = output.InstanceRefreshId ?? '';
    const message = `${isAdopted ? 'Adopted' : 'Started'} refresh ${refreshId} of group ${quote(groupName)}.`;
    call.emit({ type: isAdopted ? 'refresh-adopted' : 'refresh-started', groupName, refreshId }, message);
    if (call.options.until === 'running') await untilSuccess(call, autoScaling, groupName, refreshId);
    return output;
  });
}
