import type { EC2Client, Instance } from '@aws-sdk/client-ec2';
import type { Call } from '../../core/call.js';
import type { Failure, Time } from '../../sdk/outcome.js';
import { now } from '../../util/clock.js';
import type { Blueprint } from '../launch/blueprint.js';
import { readBlueprint } from '../launch/read-blueprint.js';
import type { PendingTags } from './pending.js';

/** Why tagging stopped. `unknownInstance` says that EC2 does not know one of the instances. */
export interface Stop {
  cause: unknown;
  unknownInstance?: boolean;
}

/** What the steps of one launch's tagging share. */
export interface Job {
  call: Call;
  ec2: EC2Client;
  pending: PendingTags;
  /** How long an instance may stay not found. */
  instanceWait: () => Time;
  /** The launch's own response, which saves the first Describe call. */
  launched?: Instance[];
  launchedAt: number;
  blueprintOf: (instance: Instance) => Promise<Blueprint>;
}

export function startJob(given: Omit<Job, 'launchedAt' | 'blueprintOf'>): Job {
  const { call, ec2, pending } = given;
  const needsImage = pending.tags.some(({ resourceType }) => resourceType === 'volume');
  let blueprint: Blueprint | undefined;
  // The AMI and the template only help to tell which volumes are the launch's, so tagging goes on where they are gone or may not be read.
  const canDoWithout = ({ unsent }: Failure): boolean => !unsent;
  const blueprintOf = async ({ ImageId }: Instance): Promise<Blueprint> =>
    (blueprint ??= await readBlueprint(call, ec2, pending.launch, needsImage ? ImageId : undefined, canDoWithout));
  return { ...given, launchedAt: now(), blueprintOf };
}
