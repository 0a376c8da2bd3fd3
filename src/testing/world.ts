import type {
  Activity,
  AutoScalingGroup,
  InstanceRefresh,
  LaunchTemplateSpecification,
  LifecycleHookSpecification,
} from '@aws-sdk/client-auto-scaling';
import type * as EC2 from '@aws-sdk/client-ec2';
import type { InstanceProfile, Policy, Role } from '@aws-sdk/client-iam';
import type { Fault, SimulatorOptions } from './types.js';

export const ACCOUNT = '111122223333';

/** An error that AWS answers with. */
export class AwsError extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly status = 400,
  ) {
    super(message);
  }
}

/** The API actions of a service, by name. */
export type Actions = Record<string, (world: World, input: never) => object | void>;

export interface RoleRecord {
  role: Role;
  /** The ARNs of its managed policies. */
  attached: Set<string>;
  /** Its inline policies' documents, by name. */
  inline: Map<string, string>;
}

export interface ProfileRecord {
  profile: InstanceProfile;
  createdAt: number;
  roleAddedAt: number;
}

export interface InstanceRecord {
  /** With all its volumes, and without its state and tags. */
  instance: EC2.Instance;
  attributes: EC2.InstanceAttribute;
  reservationId: string;
  /** When each volume of its launch first shows on it. */
  volumesShowAt: Map<string | undefined, number>;
  runsAt: number;
  /** Set from StopInstances until StartInstances. */
  stopsAt?: number | undefined;
  /** The state that Describe calls still show after a stop or a start. */
  stale?: { state: EC2.InstanceStateName; until: number };
  publicIp?: string | undefined;
  /** Its instance profile. */
  association?: { id: string; arn: string; showsAt: number } | undefined;
  death?: { at: number; code: string; message: string };
}

export interface GroupLaunch {
  record: InstanceRecord;
  activity: Activity;
  /** With the number of its version. */
  template: LaunchTemplateSpecification;
}

export interface RefreshRecord {
  view: InstanceRefresh;
  template: LaunchTemplateSpecification;
  /** The group's instances when it began. */
  original: GroupLaunch[];
  /** The instances that it has still to replace, and how many those were at first. */
  left: GroupLaunch[];
  total: number;
  /** It terminates an instance only once the replacement has warmed up. */
  launchesFirst: boolean;
  /** The replacement that is on its way. */
  warming?: GroupLaunch | undefined;
  /** It has terminated an instance whose replacement has yet to launch. */
  hasGap: boolean;
  /** The launches in a row that have failed. */
  failures: number;
  nextAt: number;
}

export interface GroupRecord {
  group: AutoScalingGroup;
  hooks: LifecycleHookSpecification[];
  /** Newest first. */
  refreshes: RefreshRecord[];
  launches: GroupLaunch[];
  activities: Activity[];
  nextLaunchAt: number;
  /** Until then, the instances that it no longer wants are terminating. */
  shrunkAt?: number;
  goneAt?: number;
}

export interface TemplateRecord {
  LaunchTemplateId: string;
  LaunchTemplateName: string | undefined;
  versions: EC2.RequestLaunchTemplateData[];
  defaultVersion: number;
}

const NOT_FOUND: Record<string, [code: string, noun: string]> = {
  i: ['InvalidInstanceID.NotFound', 'instance ID'],
  vol: ['InvalidVolume.NotFound', 'volume'],
  eni: ['InvalidNetworkInterfaceID.NotFound', 'networkInterface ID'],
  sg: ['InvalidGroup.NotFound', 'security group'],
  key: ['InvalidKeyPair.NotFound', 'key pair'],
  vpc: ['InvalidVpcID.NotFound', 'vpc ID'],
  subnet: ['InvalidSubnetID.NotFound', 'subnet ID'],
  eipalloc: ['InvalidAllocationID.NotFound', 'allocation ID'],
  fleet: ['InvalidFleetId.NotFound', 'fleet ID'],
  sir: ['InvalidSpotInstanceRequestID.NotFound', 'spot instance request ID'],
};

/** All the state of a simulator. Nothing in it runs on a timer: what is due is worked out when someone looks. */
export class World {
  /** IAM's names ignore case, so these three are keyed in lower case. */
  readonly roles = new Map<string, RoleRecord>();
  readonly policies = new Map<string, Policy>();
  readonly profiles = new Map<string, ProfileRecord>();
  readonly instances = new Map<string, InstanceRecord>();
  readonly volumes = new Map<string, EC2.Volume>();
  readonly securityGroups = new Map<string, EC2.SecurityGroup>();
  readonly keyPairs = new Map<string, EC2.KeyPairInfo>();
  readonly addresses = new Map<string, EC2.Address>();
  readonly fleets = new Map<string, EC2.FleetData>();
  /** The security groups and key pairs that have been deleted: an id, or `group NAME` or `key NAME`. */
  readonly deleted = new Set<string | undefined>();
  readonly templates = new Set<TemplateRecord>();
  readonly groups = new Map<string, GroupRecord>();
  readonly tokens = new Map<string, { parameters: string; result?: unknown }>();
  readonly faults = new Set<Fault>();
  /** Everything that can be tagged. */
  readonly resources = new Map<string, { visibleAt: number; tags: Map<string, string> }>();
  #state: number;
  #ids = 0;
  #serial = 0;

  constructor(readonly options: Required<Omit<SimulatorOptions, 'launchLimit' | 'rateLimits'>>) {
    this.#state = options.seed;
  }

  /** A counter, scrambled. */
  random(): number {
    let bits = (this.#state = (this.#state + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  newId(prefix: string): string {
    const hex = (value: number): string => Math.floor(value).toString(16).padStart(8, '0');
    return `${prefix}-0${hex(this.random() * 2 ** 32)}${hex(++this.#ids)}`;
  }

  /** A number for an address or a minor id. It leaves the seeded ids of everything else as they are. */
  serial(): number {
    return ++this.#serial;
  }

  iamArn(rest: string): string {
    const { region } = this.options;
    const partition = region.startsWith('cn-') ? 'aws-cn' : region.startsWith('us-gov-') ? 'aws-us-gov' : 'aws';
    return `arn:${partition}:iam::${ACCOUNT}:${rest}`;
  }

  /** Spends the first fault that strikes now. Only an API action is struck by a fault that names none. */
  strike(action: string, isApiAction = false): Fault['effect'] | undefined {
    for (const fault of this.faults) {
      const matches = fault.action === undefined ? isApiAction : fault.action === action;
      if (!matches || (fault.times ?? 1) <= 0 || this.random() >= (fault.chance ?? 1)) continue;
      if ((fault.after = (fault.after ?? 0) - 1) >= 0) continue;
      fault.times = (fault.times ?? 1) - 1;
      return fault.effect;
    }
    return undefined;
  }

  addResource(prefix: string, tags: EC2.Tag[] = [], at = Date.now()): string {
    const id = this.newId(prefix);
    const entries = tags.map(({ Key = '', Value = '' }): [string, string] => [Key, Value]);
    this.resources.set(id, { visibleAt: at + this.options.idDelayMs, tags: new Map(entries) });
    return id;
  }

  tags(id = ''): EC2.Tag[] {
    return [...(this.resources.get(id)?.tags ?? [])].map(([Key, Value]) => ({ Key, Value }));
  }

  shows(id = '', at = Date.now()): boolean {
    return (this.resources.get(id)?.visibleAt ?? Infinity) <= at;
  }

  /** The ids that a call is about: those given, if they all show, or else every one that shows. */
  visible(prefix: string, ids: (string | undefined)[] = []): string[] {
    if (ids.length === 0)
      return [...this.resources.keys()].filter((id) => id.startsWith(`${prefix}-`) && this.shows(id));
    const prefixOf = (id = ''): string => prefix || (id.split('-')[0] ?? '');
    const missing = ids.filter((id) => !this.shows(id) || !id?.startsWith(prefix));
    if (missing.length === 0) return ids as string[];
    const [code, noun] = NOT_FOUND[prefixOf(missing[0])] ?? ['InvalidID', 'ID'];
    const named = missing.filter((id) => prefixOf(id) === prefixOf(missing[0]));
    throw new AwsError(
      code,
      named.length > 1 ? `The ${noun}s '${named.join(', ')}' do not exist` : `The ${noun} '${named[0]}' does not exist`,
    );
  }

  /**
   * Carries out a request once for each token in a scope. A token is bound by its first request, even one that `check`
   * refuses. A result that is not `final` is made anew for a repeat.
   */
  once<Result>(
    scope: string,
    input: { ClientToken?: string | undefined },
    check: () => void,
    create: () => Result,
    final: (result: Result) => boolean = () => true,
  ): Result {
    const key = `${scope} ${input.ClientToken ?? this.newId('token')}`;
    const parameters = JSON.stringify(input);
    const bound = this.tokens.get(key) ?? { parameters };
    this.tokens.set(key, bound);
    if (bound.parameters !== parameters) {
      const message =
        'Arguments on this idempotent request are inconsistent with arguments used in previous request(s).';
      throw new AwsError('IdempotentParameterMismatch', message);
    }
    check();
    const result = (bound.result ?? create()) as Result;
    if (final(result)) bound.result = result;
    return result;
  }
}

export const invalid = (message: string): AwsError => new AwsError('InvalidParameterValue', message);

export const dryRun = (): AwsError =>
  new AwsError('DryRunOperation', 'Request would have succeeded, but DryRun flag is set.', 412);

export function checkToken(token = '', longest = 64): void {
  if (token.length > longest)
    throw invalid(`Value for parameter clientToken is invalid. It exceeds ${longest} characters.`);
}
