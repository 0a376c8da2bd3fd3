import type { RunInstancesCommandOutput } from '@aws-sdk/client-ec2';
import { SettleError } from '../../core/errors.js';
import { listOf, relay } from '../../util/text.js';
import { idsOf } from '../instances/state.js';
import type { PendingTags } from './pending.js';

/** The instances exist, and some of their tags do not. */
export class TaggingError extends SettleError {
  override readonly name = 'TaggingError';
  readonly created = 'yes';
  readonly instanceIds: string[];

  /** @hidden */
  constructor(
    message: string,
    /** The launch's response. From `resumeTagging`, it holds only the instance ids. */
    readonly output: RunInstancesCommandOutput,
    /** What is left to do. Store it as JSON and give it to `resumeTagging`. */
    readonly pending: PendingTags,
    cause: unknown,
  ) {
    super(message, cause);
    this.instanceIds = (output.Instances ?? []).flatMap(({ InstanceId }) => InstanceId ?? []);
  }
}

export function taggingError(
  output: RunInstancesCommandOutput,
  pending: PendingTags,
  cause: unknown,
  are: 'are' | 'may be' = 'are',
): TaggingError {
  const ids = listOf(idsOf(output.Instances));
  const types = pending.tags.map(({ resourceType }) => resourceType).join(', ');
  const advice = pending.instanceIds.length > 0 ? ' Finish with resumeTagging(ec2, error.pending).' : '';
  const message = `Launched ${ids}, but tags ${are} missing (${types}). ${relay(cause)}${advice}`;
  return new TaggingError(message, output, pending, cause);
}
