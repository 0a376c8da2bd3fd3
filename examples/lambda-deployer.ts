// A Lambda handler that launches one web server for each deployment, however often it is cut off and invoked again.
// docs/lambda.md says how to bundle it, and docs/permissions.md what its role needs.
import { type _InstanceType, EC2Client } from '@aws-sdk/client-ec2';
import { IAMClient } from '@aws-sdk/client-iam';
import {
  isSettleError,
  type PendingTags,
  resumeTagging,
  runInstances,
  timeLimitOf,
  withSettleOptions,
} from 'aws-settle/ec2';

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
  /** `instanceIds` names what was launched, where that is known. After `failed`, terminate them. */
  | { status: 'try-again' | 'failed'; message: string; instanceIds?: string[] };

const FIELDS = ['deploymentId', 'imageId', 'instanceProfile', 'instanceType', 'subnetId', 'pending'];

const ec2 = new EC2Client();
const iam = new IAMClient();

export const handler = (event: DeployEvent, context: { getRemainingTimeInMillis(): number }): Promise<DeployResult> =>
  withSettleOptions({ iam, lambdaContext: context }, () => deploy(event));

async function deploy(event: DeployEvent): Promise<DeployResult> {
  // With a misspelt field, the launch would succeed without that setting.
  const unknown = Object.keys(event).filter((name) => !FIELDS.includes(name));
  if (unknown.length > 0) return { status: 'failed', message: `The event has unknown fields: ${unknown.join(', ')}.` };
  // The key comes from deploymentId, and not from context.awsRequestId, which changes when a caller invokes again.
  if (!event.deploymentId || !event.imageId || !event.instanceProfile)
    return { status: 'failed', message: 'The event needs a deploymentId, an imageId and an instanceProfile.' };
  const Tags = [{ Key: 'Deployment', Value: event.deploymentId }];

  try {
    if (event.pending) await resumeTagging(ec2, event.pending);
    // A repeat gives the same instance, and waits until that runs with its profile.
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
      { idempotencyKey: `web/${event.deploymentId}`, until: 'running' },
    );
    return { status: 'deployed', instanceIds: Instances.map(({ InstanceId }) => InstanceId) };
  } catch (error) {
    // The instance of an earlier invocation has died since.
    if (error instanceof Error && error.name === 'IdempotentInstanceTerminated')
      return { status: 'failed', message: error.message };
    // AWS's own refusal, such as a denial or a quota.
    if (!isSettleError(error)) throw error;
    const { message } = error;
    switch (error.name) {
      case 'TaggingError':
        // With no ids pending, the instance has died.
        if (error.pending.instanceIds.length === 0)
          return { status: 'failed', message, instanceIds: error.instanceIds };
        return { status: 'tags-pending', instanceIds: error.instanceIds, pending: error.pending, message };
      case 'DeadlineError':
      case 'OutcomeUnknownError':
        // The key makes the same event safe to send again.
        return { status: 'try-again', message };
      case 'InstanceProfileError':
        return { status: error.reason === 'not-propagated' ? 'try-again' : 'failed', message };
      case 'InstanceStateError': {
        // An instance that is still booting may yet run.
        const status = timeLimitOf(error) === 'lambdaContext' ? 'try-again' : 'failed';
        return { status, message, instanceIds: error.instanceIds };
      }
      default:
        // Bad input: the same event would fail again.
        return { status: 'failed', message };
    }
  }
}
