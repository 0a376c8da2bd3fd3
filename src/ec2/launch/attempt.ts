import type { RunInstancesCommandInput } from '@aws-sdk/client-ec2';
import { leftOut, type Movable, movable, type TagPlan } from '../tagging/plan.js';
import { tokenNaming, tokenWithout, typesNamedBy } from './token.js';

/** One RunInstances request: the tags that it leaves out, and the token that it goes under. */
export interface LaunchAttempt {
  plan: TagPlan;
  token: string;
  /** The call's first token, from which a repeat derives the same others. */
  clientToken: string;
}

export function firstAttempt(input: RunInstancesCommandInput, token: string, afterLaunch: boolean): LaunchAttempt {
  const moved = movable(input, { moved: [], skipped: [] }, afterLaunch ? undefined : typesNamedBy(token));
  return { plan: { moved, skipped: [] }, token, clientToken: token };
}

/** The attempt that follows a refusal of tags. */
export function leavingOut(before: LaunchAttempt, { moved = [], skipped = [] }: Partial<TagPlan>): LaunchAttempt {
  const plan = { moved: [...before.plan.moved, ...moved], skipped: [...before.plan.skipped, ...skipped] };
  return { ...before, plan, token: tokenWithout(before.clientToken, leftOut(plan)) };
}

/** Starts without the tags that this client has had refused, under a new token. Only a call with no key or token may do so. */
export function startingWithout(before: LaunchAttempt, moved: Movable[]): LaunchAttempt {
  const plan = { ...before.plan, moved: [...before.plan.moved, ...moved] };
  const clientToken = tokenNaming(plan.moved);
  const token = plan.skipped.length > 0 ? tokenWithout(clientToken, leftOut(plan)) : clientToken;
  return { plan, token, clientToken };
}
