// The exact types of the installed package, under `strict`. install.test.ts gives this to the type checker; it is never run.
import type * as AS from '@aws-sdk/client-auto-scaling';
import * as EC2 from '@aws-sdk/client-ec2';
import type * as IAM from '@aws-sdk/client-iam';
import * as settle from 'aws-settle';

/** Unlike an assignment, this tells `any` from every other type. */
type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function gives<Wanted>(): <Actual>(
  call: Promise<Actual>,
  ...wrong: Same<Actual, Wanted> extends true ? [] : [never]
) => void;

declare const ec2: EC2.EC2Client, iam: IAM.IAMClient, autoScaling: AS.AutoScalingClient;
declare const input: EC2.RunInstancesCommandInput, anything: never;

// @ts-expect-error -- the helper itself can fail
gives<string>()(Promise.resolve(JSON.parse('')));

gives<settle.LaunchOutput>()(settle.runInstances(ec2, input));
gives<string>()(settle.runInstances(ec2, input).then(({ Instances }) => Instances[0].InstanceId));
gives<EC2.RunInstancesCommandOutput>()(
  settle.runInstances(ec2, input).then((output): EC2.RunInstancesCommandOutput => output),
);
gives<settle.LaunchOutput & { candidate: number }>()(settle.launchFirstAvailable([{ client: ec2, input }]));
gives<settle.KnownInstance[]>()(settle.waitForInstances(ec2, [], 'running'));
gives<settle.KnownInstance[]>()(settle.findInstances(ec2, 'key'));
gives<settle.InstanceCheck>()(settle.checkInstance(ec2, 'i-1', input));
gives<void>()(settle.resumeTagging(ec2, anything));
gives<EC2.CreateFleetCommandOutput>()(settle.createFleet(ec2, anything));
gives<EC2.CreateLaunchTemplateCommandOutput>()(settle.createLaunchTemplate(ec2, anything));
gives<AS.CreateAutoScalingGroupCommandOutput>()(settle.createAutoScalingGroup(autoScaling, anything));
gives<AS.AutoScalingGroup>()(settle.waitForGroupCapacity(autoScaling, 'web'));
gives<IAM.InstanceProfile>()(settle.waitForInstanceProfile(iam, 'web'));
gives<settle.Classification>()(Promise.resolve({ is: settle.classifyError('') }).then(({ is }) => is));

gives<EC2.DescribeImagesCommandOutput>()(settle.waitUntil(ec2, EC2.waitUntilImageAvailable, {}, { intervalMs: 1 }));
gives<EC2.DescribeVolumesCommandOutput | undefined>()(settle.waitUntil(ec2, EC2.waitUntilVolumeDeleted, {}));
// @ts-expect-error -- a wrong key
settle.waitUntil(ec2, EC2.waitUntilImageAvailable, { ImageIds: [], ImageId: 'ami-1' });
// @ts-expect-error -- another service's client
settle.waitUntil(iam, EC2.waitUntilImageAvailable, {});

gives<string>()(settle.waitFor(async () => input.KeyName ?? null));
gives<true>()(settle.waitFor(({ report }) => (report('looking'), Math.random() > 0.5)));

gives<number>()(settle.withSettleOptions({ expect: ['in-use'], wait: true }, async () => input.MinCount ?? 0));
gives<string>()(settle.withSettleOptions({}, () => String(input)));
const keyed = { timeoutMs: 1, idempotencyKey: 'k' };
// @ts-expect-error -- two launches would share the key
settle.withSettleOptions(keyed, () => 1);
// @ts-expect-error -- an option of a launch
settle.withSettleOptions({ until: 'running' }, () => 1);
// @ts-expect-error -- no such kind
settle.getSettlePlugin({ expect: ['in use'] });

type Picked<Type> = Extract<settle.SettleEvent, { type: Type }>;
type Unpickable = {
  [Type in settle.SettleEvent['type']]: [Picked<Type>] extends [never] ? Type : never;
}[settle.SettleEvent['type']];
gives<{ types: never }>()(Promise.resolve(anything as { types: Unpickable }));
gives<number>()(Promise.resolve((anything as Picked<'gave-up'>).waitedMs));
gives<number | undefined>()(Promise.resolve((anything as settle.OutcomeUnknownError).candidate));
