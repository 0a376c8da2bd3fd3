import * as autoScalingSdk from '@aws-sdk/client-auto-scaling';
import * as ec2Sdk from '@aws-sdk/client-ec2';
import * as iamSdk from '@aws-sdk/client-iam';
import { addressActions } from './addresses.js';
import { associationActions } from './associations.js';
import { autoScalingActions } from './auto-scaling.js';
import { fleetActions } from './fleets.js';
import { imageActions } from './images.js';
import { instanceActions } from './instances.js';
import { keyPairActions } from './key-pairs.js';
import { networkActions } from './network.js';
import { policyActions } from './policies.js';
import { profileActions } from './profiles.js';
import { refreshActions } from './refreshes.js';
import { roleActions } from './roles.js';
import { advanceGroups } from './scaling.js';
import { securityGroupActions } from './security-groups.js';
import { tagActions } from './tags.js';
import { templateActions } from './templates.js';
import { volumeActions } from './volumes.js';
import type { Dialect } from './wire.js';
import { type Actions, AwsError, dryRun, type World } from './world.js';

export interface Service {
  name: string;
  sdk: Record<string, unknown>;
  actions: Actions;
  dialect: Dialect;
}

export interface Stub {
  action: string;
  handler: (input: unknown) => object | void | Promise<object | void>;
}

const ec2Actions = {
  ...instanceActions,
  ...associationActions,
  ...fleetActions,
  ...templateActions,
  ...tagActions,
  ...imageActions,
  ...volumeActions,
  ...networkActions,
  ...securityGroupActions,
  ...addressActions,
  ...keyPairActions,
};
const iamActions = { ...roleActions, ...policyActions, ...profileActions };

/** By API version, which every request carries. */
export const SERVICES: Record<string, Service> = {
  '2016-11-15': { name: 'EC2', sdk: ec2Sdk, actions: ec2Actions, dialect: 'ec2' },
  '2010-05-08': { name: 'IAM', sdk: iamSdk, actions: iamActions, dialect: 'query' },
  '2011-01-01': {
    name: 'Auto Scaling',
    sdk: autoScalingSdk,
    actions: { ...autoScalingActions, ...refreshActions },
    dialect: 'query',
  },
};

/** Refuses a name that no request will ever have. A name that ends in `*` must start some action's. */
export function checkAction(name: string, mayBePrefix = false): void {
  const actions = Object.values(SERVICES).flatMap(({ sdk }) =>
    Object.keys(sdk).flatMap((key) => /^(\w+)Command$/.exec(key)?.[1] ?? []),
  );
  const prefix = mayBePrefix && name.endsWith('*') ? name.slice(0, -1) : undefined;
  if (actions.some((action) => (prefix === undefined ? action === name : action.startsWith(prefix)))) return;
  const bare = String(name)
    .replace(/^\w+:|Command$|\s/g, '')
    .toLowerCase();
  const meant = actions.find((action) => action.toLowerCase() === bare);
  throw new TypeError(
    `EC2, IAM and Auto Scaling have no action ${JSON.stringify(name)}.${meant ? ` Write ${meant}.` : ''}`,
  );
}

/** A stub refuses by throwing. A mistake in the stub itself stays what it is. */
function asRefusal(thrown: unknown): unknown {
  const { code, name, message = '', status } = Object(thrown) as Partial<AwsError>;
  const isMistake = /^(|(|Type|Range|Reference|Syntax|Assertion)Error|ERR_\w+)$/.test(code ?? name ?? '');
  return isMistake ? thrown : new AwsError(code ?? name ?? '', message, status);
}

/** Gives the output of a request, from the latest stub for its action or else from the simulator. */
export async function carryOut(
  world: World,
  { actions }: Service,
  stubs: Stub[],
  action: string,
  input: Record<string, unknown>,
): Promise<object> {
  const stub = stubs.findLast((one) => one.action === action);
  try {
    if (stub) return (await stub.handler(input)) ?? {};
  } catch (thrown) {
    throw asRefusal(thrown);
  }
  const run = actions[action];
  if (!run)
    throw new AwsError(
      'NotSimulated',
      `The simulator does not know ${action}. Answer it with stub('${action}', handler).`,
    );
  // A launch is checked first, since people use its dry run to ask whether a profile has arrived.
  if (input.DryRun && action !== 'RunInstances') throw dryRun();
  advanceGroups(world);
  return run(world, input as never) ?? {};
}
