import type { BlockDeviceMapping, Instance } from '@aws-sdk/client-ec2';

/** How the simulated account behaves. All times follow `Date.now` and `setTimeout`, real or fake. */
export interface SimulatorOptions {
  /** @defaultValue `'us-east-1'` */
  region?: string;
  /**
   * Decides the ids, the stale replicas and the faults that have a `chance`.
   * @defaultValue `1`
   */
  seed?: number;
  /**
   * The round trip of a request. It is carried out halfway.
   * @defaultValue `100`
   */
  latencyMs?: number;
  /**
   * Instance profiles that have just been created, each with a role named `<profile>-role`.
   * @defaultValue none
   */
  profiles?: string[];
  /**
   * How long a new profile, or its new role, takes to reach EC2 and Auto Scaling.
   * @defaultValue `8000`
   */
  propagationMs?: number;
  /**
   * For this long after that, half of the requests meet a replica that still lacks it.
   * @defaultValue `0`
   */
  staleMs?: number;
  /**
   * How long IAM takes to show its own new roles, policies and profiles, and a profile's role.
   * @defaultValue `0`
   */
  iamDelayMs?: number;
  /**
   * How long a new EC2 resource or group stays not found, and how long an instance's earlier state still shows.
   * @defaultValue `1000`
   */
  idDelayMs?: number;
  /**
   * An instance's volumes show one by one, this far apart. It runs `bootMs` after the last.
   * @defaultValue `1000`
   */
  volumeDelayMs?: number;
  /**
   * How long an instance takes to run once it has its volumes. With a range, each takes a time within it.
   * @defaultValue `10_000`
   */
  bootMs?: number | [min: number, max: number];
  /**
   * How long a terminated instance still holds its security groups.
   * @defaultValue `60_000`
   */
  releaseMs?: number;
  /**
   * `'dropped'` accepts a launch, and attaches no profile.
   * @defaultValue `'attached'`
   */
  profileAtLaunch?: 'attached' | 'dropped';
  /**
   * What a repeat under the token of an empty instant fleet gets. It is not known which of the two EC2 does.
   * @defaultValue `'replayed'`
   */
  emptyFleets?: 'replayed' | 'run-anew';
  /**
   * The most items on a page of any Describe call, if that is fewer than the call asks for.
   * @defaultValue `1000`
   */
  pageSize?: number;
  /**
   * What becomes of tags at launch. A list refuses only those resource types.
   * @defaultValue `'accepted'`
   */
  tagsAtLaunch?: 'accepted' | 'refused' | 'dropped' | string[];
  /**
   * The token bucket for RunInstances. Refused requests spend from it too. EC2's is `{ burst: 5, perSecond: 2 }`.
   * @defaultValue none: no throttling
   */
  launchLimit?: { burst: number; perSecond: number };
  /**
   * Token buckets by action. A name that ends in `*`, such as `'Describe*'`, is one bucket in each service for all the
   * actions that it matches. The longest name that matches counts.
   * @defaultValue none: no throttling
   */
  rateLimits?: Record<string, { burst: number; perSecond: number }>;
  /**
   * The AMIs by id, each as its block devices with the root first.
   * @defaultValue `ami-12345678`, with a root volume and a second one
   */
  images?: Record<string, BlockDeviceMapping[]>;
}

/** Something that goes wrong. */
export interface Fault {
  /**
   * An API action such as `RunInstances`; or `Boot`, which kills a new instance; or `ScalingActivity`, which fails a
   * group's launch; or `FleetLaunch`, which fails one override of an instant fleet. Those three need an `effect` with a
   * code and a message.
   * @defaultValue every API action
   */
  action?: string;
  /**
   * A lost or hung reply comes after the request was carried out, and a server error does half of the time.
   * An object is a refusal in your own words, with status 400 unless you give one.
   */
  effect:
    | 'throttled'
    | 'denied'
    | 'server-error'
    | 'lost-reply'
    | 'hung-reply'
    | { code: string; message: string; status?: number };
  /**
   * How often it strikes before it is spent.
   * @defaultValue `1`
   */
  times?: number;
  /**
   * How many matches it lets pass first.
   * @defaultValue `0`
   */
  after?: number;
  /**
   * The chance that it strikes a matching request.
   * @defaultValue `1`
   */
  chance?: number;
}

/** One request on the wire. */
export interface SimulatedRequest {
  action: string;
  /** The input, as it arrived: without what the SDK dropped. */
  input: Record<string, unknown>;
  /** When it was sent, counted from the simulator's creation. */
  atMs: number;
  /** `'ok'`, an error code, `'lost-reply'`, `'hung-reply'`, or `'in-flight'` until it has been carried out. */
  outcome: string;
}

/** One account and region of IAM, EC2 and Auto Scaling. */
export interface Simulator {
  /** For the constructor of any of the three clients: dummy credentials, and a handler that opens no socket. */
  readonly clientConfig: { region: string };
  /** Every request so far, in order. */
  readonly requests: SimulatedRequest[];
  /** Adds a fault, and returns a function that takes it away. */
  inject(fault: Fault): () => void;
  /**
   * Answers an action of any of the three services in place of the simulator, and returns a function that takes the
   * stub away. To refuse, throw `{ code, message, status? }` or one of the SDK's exceptions.
   */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- the action's name decides the input's type
  stub(action: string, handler: (input: any) => object | void | Promise<object | void>): () => void;
  /** Every instance with all its volumes, as it really is, whatever a Describe call would show. */
  instances(): Instance[];
  /** The tags of an EC2 resource, as they really are. */
  tagsOf(id: string | undefined): Record<string, string>;
}
