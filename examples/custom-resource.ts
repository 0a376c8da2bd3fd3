// A CloudFormation custom resource for one running instance. docs/lambda.md has its template, and how to bundle it.
import { isDeepStrictEqual } from 'node:util';
import {
  type _InstanceType,
  EC2Client,
  type Instance,
  type RunInstancesCommandInput,
  TerminateInstancesCommand,
} from '@aws-sdk/client-ec2';
import { IAMClient } from '@aws-sdk/client-iam';
import { findInstances, runInstances, waitForInstances, withSettleOptions } from 'aws-settle/ec2';

interface Properties {
  ImageId: string;
  InstanceProfile: string;
  InstanceType?: _InstanceType;
  SubnetId?: string;
}

export interface ResourceEvent {
  RequestType: 'Create' | 'Update' | 'Delete';
  ResponseURL: string;
  StackId: string;
  /** The same when an event is delivered again. */
  RequestId: string;
  LogicalResourceId: string;
  PhysicalResourceId?: string;
  ResourceProperties: Properties;
  OldResourceProperties?: Properties;
}

const ec2 = new EC2Client();
const iam = new IAMClient();

/** All of it comes from the event: EC2 refuses a repeat with other input, such as a tag with the time. */
function inputFor({ StackId, LogicalResourceId }: ResourceEvent, properties: Properties): RunInstancesCommandInput {
  const Tags = [
    { Key: 'Name', Value: LogicalResourceId },
    { Key: 'Stack', Value: StackId },
  ];
  return {
    ImageId: properties.ImageId,
    InstanceType: properties.InstanceType ?? 't3.micro',
    SubnetId: properties.SubnetId,
    IamInstanceProfile: { Name: properties.InstanceProfile },
    MinCount: 1,
    MaxCount: 1,
    TagSpecifications: [{ ResourceType: 'instance', Tags }],
  };
}

/**
 * The physical id is the launch's idempotency key, and not the instance's id. It is known before the launch, so the
 * Delete that rolls back a failed Create finds the instance even if we never heard of it. An Update that changes the
 * instance gets a new id, and CloudFormation then deletes the one that it no longer needs.
 */
function physicalIdFor(event: ResourceEvent): string {
  const { RequestType, PhysicalResourceId, ResourceProperties: now, OldResourceProperties: before = now } = event;
  const replaces = RequestType === 'Update' && !isDeepStrictEqual(inputFor(event, before), inputFor(event, now));
  return PhysicalResourceId && !replaces ? PhysicalResourceId : `${event.LogicalResourceId}-${event.RequestId}`;
}

/** CloudFormation checks no property of a custom resource. With a misspelt one, the launch would succeed without it. */
function checkProperties(properties: Properties): void {
  const known = ['ServiceToken', 'ServiceTimeout', 'ImageId', 'InstanceProfile', 'InstanceType', 'SubnetId'];
  const unknown = Object.keys(properties).filter((name) => !known.includes(name));
  if (unknown.length > 0) throw new Error(`The resource has unknown properties: ${unknown.join(', ')}.`);
  if (!properties.ImageId || !properties.InstanceProfile)
    throw new Error('It needs an ImageId and an InstanceProfile.');
}

async function apply(event: ResourceEvent, key: string): Promise<Instance | undefined> {
  // A Delete must work whatever the properties are, since it rolls back a Create that they made fail.
  if (event.RequestType !== 'Delete') checkProperties(event.ResourceProperties);
  if (key !== event.PhysicalResourceId) {
    const input = inputFor(event, event.ResourceProperties);
    const { Instances } = await runInstances(ec2, input, { idempotencyKey: key, until: 'running' });
    return Instances[0];
  }
  const instances = await findInstances(ec2, key);
  if (event.RequestType === 'Update') {
    if (instances.length === 0) throw new Error('The instance is gone. Change a property to replace it.');
    return instances[0];
  }
  const InstanceIds = instances.map(({ InstanceId }) => InstanceId);
  if (InstanceIds.length > 0) await ec2.send(new TerminateInstancesCommand({ InstanceIds }));
  await waitForInstances(ec2, InstanceIds, 'terminated');
  return undefined;
}

export async function handler(event: ResourceEvent, context: { getRemainingTimeInMillis(): number }): Promise<void> {
  const { StackId, RequestId, LogicalResourceId } = event;
  const PhysicalResourceId = physicalIdFor(event);
  const result = await withSettleOptions({ iam, lambdaContext: context }, () => apply(event, PhysicalResourceId)).then(
    ({ InstanceId, PrivateIpAddress } = {}) => ({ Status: 'SUCCESS', Data: { InstanceId, PrivateIpAddress } }),
    // A response may have 4,096 bytes in all.
    (error: unknown) => ({ Status: 'FAILED', Reason: String(error).slice(0, 700) }),
  );
  // As bytes, so that fetch adds no content type: the URL was signed without one.
  const body = Buffer.from(JSON.stringify({ ...result, StackId, RequestId, LogicalResourceId, PhysicalResourceId }));
  const response = await fetch(event.ResponseURL, { method: 'PUT', body });
  // Lambda then delivers the event again, which is safe.
  if (!response.ok) throw new Error(`CloudFormation's URL answered ${response.status}.`);
}
