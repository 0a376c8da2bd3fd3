import { createHandler } from './handler.js';
import { view } from './instance-state.js';
import { addDefaultNetwork } from './network.js';
import { profileActions } from './profiles.js';
import { createLimiter } from './rate-limits.js';
import { roleActions } from './roles.js';
import { advanceGroups } from './scaling.js';
import { checkAction, type Stub } from './services.js';
import type { SimulatedRequest, Simulator, SimulatorOptions } from './types.js';
import { World } from './world.js';

const DEFAULTS: World['options'] = {
  region: 'us-east-1',
  seed: 1,
  latencyMs: 100,
  profiles: [],
  propagationMs: 8000,
  staleMs: 0,
  iamDelayMs: 0,
  idDelayMs: 1000,
  volumeDelayMs: 1000,
  bootMs: 10_000,
  releaseMs: 60_000,
  profileAtLaunch: 'attached',
  emptyFleets: 'replayed',
  pageSize: 1000,
  tagsAtLaunch: 'accepted',
  images: {
    'ami-12345678': [
      { DeviceName: '/dev/xvda', Ebs: { SnapshotId: 'snap-12345678', VolumeSize: 8, VolumeType: 'gp3' } },
      { DeviceName: '/dev/xvdcz', Ebs: { VolumeSize: 22, VolumeType: 'gp2' } },
    ],
  },
};

/** What a fault can strike besides an API action. */
const EVENTS = ['Boot', 'ScalingActivity', 'FleetLaunch'];
const EFFECTS = ['throttled', 'denied', 'server-error', 'lost-reply', 'hung-reply'];

/** All that the SDK would otherwise look up in the environment or on disk. Fake timers do not wait for a disk. */
const SELF_CONTAINED = {
  credentials: { accessKeyId: 'simulated', secretAccessKey: 'simulated' },
  defaultsMode: 'standard',
  retryMode: 'standard',
  maxAttempts: 3,
  useFipsEndpoint: false,
  useDualstackEndpoint: false,
  ignoreConfiguredEndpointUrls: true,
  disableClockSkewCorrection: true,
  authSchemePreference: [],
  userAgentAppId: 'aws-settle-simulator',
  defaultUserAgentProvider: () => Promise.resolve([]),
};

/** Makes a stateful fake of IAM, EC2 and Auto Scaling, with their delays and faults, to put behind real SDK clients. */
export function createSimulator(options: SimulatorOptions = {}): Simulator {
  const { launchLimit, rateLimits, ...rest } = structuredClone(options);
  const given = Object.entries(rest).filter(([, value]) => value !== undefined);
  const unknown = given.find(([name]) => !(name in DEFAULTS));
  if (unknown)
    throw new TypeError(
      `The simulator has no option ${unknown[0]}. It has ${Object.keys(DEFAULTS).join(', ')}, launchLimit, rateLimits.`,
    );
  const world = new World({ ...structuredClone(DEFAULTS), ...Object.fromEntries(given) });
  addDefaultNetwork(world);
  for (const InstanceProfileName of world.options.profiles) {
    const names = { InstanceProfileName, RoleName: `${InstanceProfileName}-role` };
    roleActions.CreateRole(world, names);
    profileActions.CreateInstanceProfile(world, names);
    profileActions.AddRoleToInstanceProfile(world, names);
  }
  const requests: SimulatedRequest[] = [];
  const stubs: Stub[] = [];
  const allows = createLimiter({ ...(launchLimit && { RunInstances: launchLimit }), ...rateLimits });
  const clientConfig = {
    ...SELF_CONTAINED,
    region: world.options.region,
    requestHandler: createHandler(world, requests, stubs, allows),
  };

  return {
    clientConfig,
    requests,
    inject(fault) {
      const isEvent = EVENTS.includes(fault.action ?? '');
      if (fault.action !== undefined && !isEvent) checkAction(fault.action);
      if (typeof fault.effect !== 'object' && (isEvent || !EFFECTS.includes(fault.effect))) {
        const names = isEvent ? '' : `${EFFECTS.join(', ')}, or `;
        throw new TypeError(`This fault's effect would do nothing. Give ${names}{ code, message }.`);
      }
      const own = { ...fault };
      world.faults.add(own);
      return () => void world.faults.delete(own);
    },
    stub(action, handler) {
      checkAction(action);
      if (typeof handler !== 'function') throw new TypeError('A stub needs a function from the input to the output.');
      const own = { action, handler };
      stubs.push(own);
      return () => void (stubs.includes(own) && stubs.splice(stubs.indexOf(own), 1));
    },
    instances() {
      advanceGroups(world);
      const all = [...world.instances.values()];
      return structuredClone(
        all.map((record) => ({ ...view(world, record), BlockDeviceMappings: record.instance.BlockDeviceMappings })),
      );
    },
    tagsOf(id) {
      const resource = world.resources.get(id ?? '');
      if (!resource) throw new Error(`The simulator has no resource ${id}.`);
      return Object.fromEntries(resource.tags);
    },
  };
}
