// A Lambda handler that moves a group to a new image, over as many invocations as that takes. While it answers
// 'continue', invoke it again with the same event and the answer's refreshId, as from a Step Functions loop.
import {
  AutoScalingClient,
  paginateDescribeInstanceRefreshes,
  StartInstanceRefreshCommand,
} from '@aws-sdk/client-auto-scaling';
import { CreateLaunchTemplateVersionCommand, EC2Client } from '@aws-sdk/client-ec2';
import { getSettlePlugin, isSettleError, timeLimitOf, waitForInstanceRefresh, withSettleOptions } from 'aws-settle';

export interface RollOutEvent {
  /** The same for every invocation of one roll-out, and at most 128 characters. */
  deploymentId: string;
  groupName: string;
  templateName: string;
  imageId: string;
  /** From a `continue` result. */
  refreshId?: string | undefined;
}

export type RollOutResult =
  { status: 'done' | 'continue'; refreshId: string | undefined } | { status: 'failed'; message: string };

type Handler = (event: RollOutEvent, context: { getRemainingTimeInMillis(): number }) => Promise<RollOutResult>;

export function createHandler(ec2: EC2Client, autoScaling: AutoScalingClient): Handler {
  const plugin = getSettlePlugin();
  ec2.middlewareStack.use(plugin);
  autoScaling.middlewareStack.use(plugin);

  /** Safe to repeat: the token gives the same version, and the version shows which refresh is this roll-out's. */
  async function start({ deploymentId, groupName, templateName, imageId }: RollOutEvent): Promise<string> {
    const { LaunchTemplateVersion: made } = await ec2.send(
      new CreateLaunchTemplateVersionCommand({
        ClientToken: deploymentId,
        LaunchTemplateName: templateName,
        SourceVersion: '$Latest',
        LaunchTemplateData: { ImageId: imageId },
      }),
    );
    const LaunchTemplate = { LaunchTemplateId: made?.LaunchTemplateId, Version: String(made?.VersionNumber) };

    // StartInstanceRefresh has no token.
    const group = { AutoScalingGroupName: groupName };
    for await (const page of paginateDescribeInstanceRefreshes({ client: autoScaling }, { ...group })) {
      for (const { InstanceRefreshId = '', DesiredConfiguration } of page.InstanceRefreshes ?? []) {
        const { LaunchTemplateId, Version } = DesiredConfiguration?.LaunchTemplate ?? {};
        if (LaunchTemplateId === LaunchTemplate.LaunchTemplateId && Version === LaunchTemplate.Version)
          return InstanceRefreshId;
      }
    }
    const started = await autoScaling.send(
      new StartInstanceRefreshCommand({ ...group, DesiredConfiguration: { LaunchTemplate } }),
    );
    return started.InstanceRefreshId ?? '';
  }

  return async (event, lambdaContext) => {
    if (!event.deploymentId) return { status: 'failed', message: 'The event needs a deploymentId.' };
    let { refreshId } = event;
    try {
      await withSettleOptions({ lambdaContext }, async () => {
        refreshId ??= await start(event);
        await waitForInstanceRefresh(autoScaling, event.groupName, refreshId);
      });
      return { status: 'done', refreshId };
    } catch (error) {
      // The refresh that is or may be running can be this roll-out's own, which the next invocation will find.
      const { name, message } = error as Error;
      const mayHaveStarted = name === 'OutcomeUnknownError' || name === 'InstanceRefreshInProgressFault';
      if (mayHaveStarted || timeLimitOf(error) === 'lambdaContext') return { status: 'continue', refreshId };
      if (isSettleError(error)) return { status: 'failed', message };
      throw error;
    }
  };
}

export const handler = createHandler(new EC2Client(), new AutoScalingClient());
