// What the rows of the conformance table run on: three plain SDK clients, and a record of all that they create.
import { randomUUID } from 'node:crypto';
import * as AS from '@aws-sdk/client-auto-scaling';
import * as EC2 from '@aws-sdk/client-ec2';
import * as IAM from '@aws-sdk/client-iam';

/** Even if every refusal that the table expects failed to come, no more than this many would be alive at once. */
export const MOST_INSTANCES = 4;

const UNDONE_OR_LATE = /NotFound|NoSuchEntity|^ValidationError$/;

export const codeOf = (error): string =>
  error.Code ?? (error.name === 'Error' && error.$metadata ? `HTTP ${error.$metadata.httpStatusCode}` : error.name);

/** `'ok'`, or AWS's code. Never its message, which may hold an account id. */
export const outcomeOf = (call: Promise<unknown>) => call.then(() => 'ok', codeOf);

const policy = (statement: object) => JSON.stringify({ Version: '2012-10-17', Statement: [statement] });
export const POLICY = policy({ Effect: 'Deny', Action: '*', Resource: '*' });

export class Account {
  readonly prefix = `aws-settle-check-${randomUUID().slice(0, 8)}`;
  readonly clients: { ec2: EC2.EC2Client; iam: IAM.IAMClient; autoScaling: AS.AutoScalingClient };
  readonly #undo = new Map<string, { action: () => Promise<unknown>; at: number }>();
  readonly #instanceIds = new Set<string>();
  readonly #fixtures = new Map<string, Promise<unknown>>();
  #names = 0;
  /** No new request goes out once this is set. One in flight is left to finish, so that we learn what it made. */
  interrupted = false;
  /** What the check is busy with, and where to say that it waits. */
  task = '';
  say: (line: string) => void = () => {};
  #lastAction = '';

  constructor(
    config: object,
    readonly ImageId: string,
  ) {
    this.clients = {
      ec2: new EC2.EC2Client(config),
      iam: new IAM.IAMClient(config),
      autoScaling: new AS.AutoScalingClient(config),
    };
    const note = (next, { commandName = '' }) => ((this.#lastAction = commandName.replace(/Command$/, '')), next);
    for (const { middlewareStack } of Object.values(this.clients)) middlewareStack.add(note);
  }

  #client<Name extends keyof Account['clients']>(name: Name) {
    if (this.interrupted) throw new Error('Interrupted');
    return this.clients[name];
  }
  get ec2() {
    return this.#client('ec2');
  }
  get iam() {
    return this.#client('iam');
  }
  get autoScaling() {
    return this.#client('autoScaling');
  }

  name = () => `${this.prefix}-${++this.#names}`;

  /** Something that several rows share. */
  fixture<T>(name: string, make: () => Promise<T>) {
    if (!this.#fixtures.has(name)) this.#fixtures.set(name, make());
    return this.#fixtures.get(name) as Promise<T>;
  }

  /** Repeats a call, by default for up to ten minutes, while it fails with one of these codes, or gives nothing. */
  async eventually<T>(
    call: () => Promise<T | undefined | false>,
    passing = /NotFound|NoSuchEntity/,
    endsAt = Date.now() + 600_000,
  ): Promise<T> {
    const startedAt = Date.now();
    for (let tellsAt = startedAt + 5000; ;) {
      let seen = 'no sign of it yet';
      try {
        const result = await call();
        if (result) return result;
        if (Date.now() > endsAt) throw Object.assign(new Error('It never happened.'), { name: 'Timeout' });
      } catch (error) {
        if (!passing.test(codeOf(error)) || Date.now() > endsAt) throw error;
        seen = codeOf(error);
      }
      if (Date.now() >= tellsAt) {
        tellsAt = Date.now() + 30_000;
        this.say(
          `waiting ${this.task}: ${this.#lastAction} gives ${seen}, after ${Math.round((Date.now() - startedAt) / 1000)} s`,
        );
      }
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }

  /** Notes how to take a step back before it is taken, in case its reply is lost. A refusal leaves nothing to undo. */
  async #step<T>(what: string, make: () => Promise<T>, action: () => Promise<unknown>) {
    if (this.#undo.has(what)) return make();
    this.#undo.set(what, { action, at: Date.now() });
    try {
      return await make();
    } catch (error) {
      if (error.message === 'Interrupted' || (error.$fault === 'client' && error.$metadata.attempts === 1))
        this.#undo.delete(what);
      throw error;
    }
  }

  async role(RoleName = this.name()) {
    const Service = (await this.ec2.config.region()).startsWith('cn-') ? 'ec2.amazonaws.com.cn' : 'ec2.amazonaws.com';
    const AssumeRolePolicyDocument = policy({ Effect: 'Allow', Principal: { Service }, Action: 'sts:AssumeRole' });
    await this.#step(
      `role ${RoleName}`,
      () => this.iam.send(new IAM.CreateRoleCommand({ RoleName, AssumeRolePolicyDocument })),
      () => this.clients.iam.send(new IAM.DeleteRoleCommand({ RoleName })),
    );
    return RoleName;
  }

  async profile(InstanceProfileName = this.name()) {
    await this.#step(
      `profile ${InstanceProfileName}`,
      () => this.iam.send(new IAM.CreateInstanceProfileCommand({ InstanceProfileName })),
      () => this.clients.iam.send(new IAM.DeleteInstanceProfileCommand({ InstanceProfileName })),
    );
    return InstanceProfileName;
  }

  async addRole(InstanceProfileName: string, RoleName: string) {
    const both = { InstanceProfileName, RoleName };
    await this.#step(
      `role ${RoleName} in its profile`,
      () => this.eventually(() => this.iam.send(new IAM.AddRoleToInstanceProfileCommand(both))),
      async () => {
        // The step may have been refused, and moto answers with a 500 for a role that is not there.
        const { InstanceProfile } = await this.clients.iam.send(new IAM.GetInstanceProfileCommand(both));
        if (InstanceProfile?.Roles?.[0]?.RoleName !== RoleName) throw Object.assign(new Error(), { name: 'NotFound' });
        await this.clients.iam.send(new IAM.RemoveRoleFromInstanceProfileCommand(both));
      },
    );
    return both;
  }

  fullProfile = async () => this.addRole(await this.profile(), await this.role());

  async inlinePolicy(RoleName: string) {
    const names = { RoleName, PolicyName: 'inline' };
    await this.#step(
      `the policy of ${RoleName}`,
      () => this.eventually(() => this.iam.send(new IAM.PutRolePolicyCommand({ ...names, PolicyDocument: POLICY }))),
      () => this.clients.iam.send(new IAM.DeleteRolePolicyCommand(names)),
    );
  }

  async attachedPolicy() {
    const [PolicyName, RoleName] = [this.name(), await this.role()];
    const { Role } = await this.eventually(() => this.iam.send(new IAM.GetRoleCommand({ RoleName })));
    const names = { RoleName, PolicyName, PolicyArn: Role?.Arn?.replace(/:role\/.*/, `:policy/${PolicyName}`) };
    await this.#step(
      `policy ${PolicyName}`,
      () => this.iam.send(new IAM.CreatePolicyCommand({ PolicyName, PolicyDocument: POLICY })),
      () => this.clients.iam.send(new IAM.DeletePolicyCommand(names)),
    );
    await this.#step(
      `policy ${PolicyName} on its role`,
      () => this.eventually(() => this.iam.send(new IAM.AttachRolePolicyCommand(names))),
      () => this.clients.iam.send(new IAM.DetachRolePolicyCommand(names)),
    );
    return names;
  }

  async securityGroup(GroupName = this.name()) {
    const { GroupId = '' } = await this.#step(
      `security group ${GroupName}`,
      () => this.ec2.send(new EC2.CreateSecurityGroupCommand({ GroupName, Description: GroupName })),
      () => this.clients.ec2.send(new EC2.DeleteSecurityGroupCommand({ GroupName })),
    );
    await this.eventually(() => this.ec2.send(new EC2.DescribeSecurityGroupsCommand({ GroupIds: [GroupId] })));
    return { GroupId, GroupName };
  }

  keyPair(KeyName: string) {
    return this.#step(
      `key pair ${KeyName}`,
      () => this.ec2.send(new EC2.CreateKeyPairCommand({ KeyName })),
      () => this.clients.ec2.send(new EC2.DeleteKeyPairCommand({ KeyName })),
    );
  }

  /** The image, a small type that the free plan allows, and a tag by which the clean-up knows its instances. */
  machine() {
    return this.fixture('machine', async () => {
      const { Images } = await this.ec2.send(new EC2.DescribeImagesCommand({ ImageIds: [this.ImageId] }));
      const InstanceType: EC2._InstanceType = Images?.[0]?.Architecture === 'arm64' ? 't4g.micro' : 't3.micro';
      // An image may ask to keep a volume, which would then outlive the check and cost money.
      const BlockDeviceMappings = Images?.[0]?.BlockDeviceMappings?.flatMap(({ DeviceName, Ebs }) =>
        Ebs && !Ebs.DeleteOnTermination
          ? { DeviceName, Ebs: { VolumeSize: Ebs.VolumeSize, DeleteOnTermination: true } }
          : [],
      );
      const Tags = [{ Key: 'Name', Value: this.prefix }];
      const TagSpecifications = (['instance', 'volume'] as const).map((ResourceType) => ({ ResourceType, Tags }));
      return {
        ImageId: this.ImageId,
        InstanceType,
        TagSpecifications,
        ...(BlockDeviceMappings?.length && { BlockDeviceMappings }),
      };
    });
  }

  async template(data: EC2.RequestLaunchTemplateData = {}, LaunchTemplateName = this.name(), ClientToken?: string) {
    const LaunchTemplateData = { ...(await this.machine()), ...data };
    const { LaunchTemplate } = await this.#step(
      `launch template ${LaunchTemplateName}`,
      () => this.ec2.send(new EC2.CreateLaunchTemplateCommand({ LaunchTemplateName, LaunchTemplateData, ClientToken })),
      () => this.clients.ec2.send(new EC2.DeleteLaunchTemplateCommand({ LaunchTemplateName })),
    );
    return { LaunchTemplateId: LaunchTemplate?.LaunchTemplateId, Version: '1' };
  }

  async zones() {
    const Filters = [{ Name: 'default-for-az', Values: ['true'] }];
    const { Subnets = [] } = await this.ec2.send(new EC2.DescribeSubnetsCommand({ Filters }));
    return Subnets.map(({ AvailabilityZone = '' }) => AvailabilityZone).sort();
  }

  /** A group with no instances. */
  async group(input: Partial<AS.CreateAutoScalingGroupCommandInput> = {}) {
    const {
      AutoScalingGroupName = this.name(),
      LaunchTemplate = await this.fixture('template', () => this.template()),
    } = input;
    const AvailabilityZones = (await this.zones()).slice(0, 1);
    const whole = { AutoScalingGroupName, LaunchTemplate, MinSize: 0, MaxSize: 0, AvailabilityZones, ...input };
    await this.#step(
      `group ${AutoScalingGroupName}`,
      () => this.autoScaling.send(new AS.CreateAutoScalingGroupCommand(whole)),
      () =>
        this.clients.autoScaling.send(
          new AS.DeleteAutoScalingGroupCommand({ AutoScalingGroupName, ForceDelete: true }),
        ),
    );
    return this.eventually(() => this.describeGroup(AutoScalingGroupName));
  }

  async describeGroup(name: string) {
    const command = new AS.DescribeAutoScalingGroupsCommand({ AutoScalingGroupNames: [name] });
    return (await this.autoScaling.send(command)).AutoScalingGroups?.[0];
  }

  async launch(input: Partial<EC2.RunInstancesCommandInput> = {}) {
    const command = new EC2.RunInstancesCommand({ ...(await this.machine()), MinCount: 1, MaxCount: 1, ...input });
    const { Instances = [] } = await this.ec2.send(command);
    for (const { InstanceId = '' } of Instances) this.#instanceIds.add(InstanceId);
    return Instances[0];
  }

  async fleet(LaunchTemplateSpecification: object, ClientToken: string) {
    const Overrides = [
      { InstanceType: (await this.machine()).InstanceType, AvailabilityZone: (await this.zones())[0] },
    ];
    const output = await this.ec2.send(
      new EC2.CreateFleetCommand({
        Type: 'instant',
        ClientToken,
        LaunchTemplateConfigs: [{ LaunchTemplateSpecification, Overrides }],
        TargetCapacitySpecification: {
          TotalTargetCapacity: 1,
          OnDemandTargetCapacity: 1,
          DefaultTargetCapacityType: 'on-demand',
        },
      }),
    );
    const ids = (output.Instances ?? []).flatMap(({ InstanceIds = [] }) => InstanceIds);
    for (const id of ids) this.#instanceIds.add(id);
    return { ...output, ids };
  }

  async describe(input: EC2.DescribeInstancesCommandInput, ec2 = this.ec2) {
    const { Reservations = [] } = await ec2.send(new EC2.DescribeInstancesCommand(input));
    return Reservations.flatMap(({ Instances = [] }) => Instances);
  }

  inState = (id: string, state: string) =>
    this.eventually(async () =>
      (await this.describe({ InstanceIds: [id] })).find(({ State }) => State?.Name === state),
    );

  /** Terminates every instance that this run has launched, except one that later rows share. */
  async terminateAllBut(keep?: string) {
    for (const id of [...this.#instanceIds].filter((one) => one !== keep)) {
      await this.eventually(() => this.clients.ec2.send(new EC2.TerminateInstancesCommand({ InstanceIds: [id] })));
      this.#instanceIds.delete(id);
    }
  }

  /** Removes all that was made, and gives what it could not. */
  async cleanUp() {
    const findStrays = async () => {
      const strays = await this.describe({ Filters: [{ Name: 'tag:Name', Values: [this.prefix] }] }, this.clients.ec2);
      for (const { InstanceId = '', State } of strays)
        if (State?.Name !== 'terminated') this.#instanceIds.add(InstanceId);
    };
    const left: string[] = [];
    const attempt = async (what: string, action: () => Promise<unknown>, at = 0) => {
      this.task = `To remove ${what}`;
      // What was made moments ago may not show yet, and instances hold a security group for minutes.
      const soon = () => this.eventually(async () => (await action(), true), UNDONE_OR_LATE, at + 15_000);
      const code = await outcomeOf(this.eventually(soon, /^(DependencyViolation|DeleteConflict)$/));
      if (code !== 'ok' && !UNDONE_OR_LATE.test(code)) left.push(`${what} (${code})`);
    };
    await attempt('any stray instances', findStrays);
    await attempt(`the instances named ${this.prefix}`, () => this.terminateAllBut());
    for (const [what, { action, at }] of [...this.#undo].reverse()) await attempt(what, action, at);
    return left;
  }
}
