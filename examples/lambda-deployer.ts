// A Lambda handler that launches one web server for each deployment, however often it is cut off and invoked again.
// docs/lambda.md says how to bundle it, and docs/permissions.md what its role needs.
import { type _InstanceType, EC2Client } from '@aws-sdk/client-ec2';
import { IAMClient } from '@aws-sdk/client-iam';
import { isSettleError, type PendingTags, resumeTagging, runInstances, withSettleOptions } from 'aws-settle/ec2';

export interface DeployEvent {
  /** The same for every try of one deployment. */
  deploymentId: string;
  imageId: string;
  instanceProfile: string;
  instanceType?: _InstanceType;
  subnetId?: string;
  /** From a `tags-pending` result, to finish it. */
  pending?: PendingTags;
}

export type DeployResult =
  | { status: 'deployed'; instanceIds: string[] }
  | { status: 'tags-pending'; instanceIds: string[]; pending: PendingTags; message: string }
  | { status: 'try-again' | 'failed'; message: string };

const ec2 = new EC2Client();
const iam = new IAMClient();

export const handler = (event: DeployEvent, context: { getRemainingTimeInMillis(): number }): Promise<DeployResult> =>
  withSettleOptions({ iam, lambdaContext: context }, () => deploy(event));

async function deploy(event: DeployEvent): Promise<DeployResult> {
  // Not context.awsRequestId: that changes when a caller invokes the function again.
  if (!event.deploymentId) return { status: 'failed', message: 'The event needs a deploymentId.' };
  const Tags = [{ Key: 'Deployment', Value: event.deploymentId }];

  try {
    if (event.pending) {
      await resumeTagging(ec2, event.pending);
      return { status: 'deployed', instanceIds: event.pending.instanceIds };
    }
    const { Instances } = await runInstances(
      ec2,
      {
        ImageId: event.imageId,
        InstanceType: event.instanceType ?? 't3.micro',
        SubnetId: event.subnetId,
        IamInstanceProfile: { Name: event.instanceProfile },
        MinCount: 1,
        MaxCount: 1,
        TagSpecifications: [
          { ResourceType: 'instance', Tags },
          { ResourceType: 'volume', Tags },
        ],
      },
      { idempotencyKey: `web/${event.deploymentId}` },
    );
    return { status: 'deployed', instanceIds: Instances.map(({ InstanceId }) => InstanceId) };
  } catch (error) {
    // AWS's own refusal, such as a denial or a quota.
    if (!isSettleError(error)) throw error;
    const { message } = error;
    switch (error.name) {
      case 'TaggingError':
        // With no ids pending, the instance has died.
        if (error.pending.instanceIds.length === 0) return { status: 'failed', message };
        return { status: 'tags-pending', instanceIds: error.instanceIds, pending: error.pending, message };
      case 'DeadlineError':
      case 'OutcomeUnknownError':
        // The key makes the same event safe to send again.
        return { status: 'try-again', message };
      case 'InstanceProfileError':
        return { status: error.reason === 'not-propagated' ? 'try-again' : 'failed', message };
      default:
        // Bad input, or an instance that has died: the same event would fail again.
        return { status: 'failed', message };
    }
  }
}
