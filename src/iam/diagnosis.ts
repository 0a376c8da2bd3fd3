import type { Call } from '../core/call.js';
import type { Diagnosis } from '../core/create.js';
import { endedBy, timeLimitOf } from '../core/limit.js';
import type { Failure } from '../sdk/outcome.js';
import { now } from '../util/clock.js';
import { abortable } from '../util/signals.js';
import { quote, relay, seconds } from '../util/text.js';
import { InstanceProfileError } from './error.js';
import { describeSighting, explainSighting, nameOf } from './profile.js';
import { type ProfileCarrier, profileSource } from './source.js';
import { joinWatch, type Watch } from './watch.js';

/** The first refusal of a profile in this call, the latest error, and the watch that the refusal started. */
interface ProfileRefusal {
  profile: string;
  at: number;
  error: unknown;
  watch?: Watch;
  leave?: () => void;
}

function whatIamShows({ profile, watch }: ProfileRefusal): string {
  if (!watch) return 'Pass the iam option to tell a delay from a wrong name.';
  const { latest, failure = 'IAM gave no answer.' } = watch;
  if (latest?.status !== 'ready') return latest ? describeSighting(latest, profile) : failure;
  return `IAM shows it, with a role, as ${quote(latest.profile.Arn)}; if that is right, it needs more time.`;
}

/** Tells a profile that is late from one that is wrong, by watching IAM while the create call goes on trying. */
export function diagnoseProfile(call: Call, operation: string, input: ProfileCarrier): Diagnosis {
  const { iam } = call.options;
  let refusal: ProfileRefusal | undefined;
  let isWrong = false;

  const refusalOf = ({ error, profile: named }: Failure): ProfileRefusal => {
    const profile = profileSource(input).profile ?? named ?? '';
    // EC2 calls one profile by its name while it is unknown, and by its ARN while it has no role.
    if (refusal && nameOf(refusal.profile) === nameOf(profile)) return Object.assign(refusal, { error });
    refusal?.leave?.();
    const first = { profile, error, at: now(), ...(iam && profile && joinWatch(call, iam, profile)) };
    call.describeWait(`${operation} to accept instance profile ${quote(profile)}`, () => whatIamShows(first));
    return first;
  };

  return {
    note(failure) {
      if (failure.reason === 'profile') refusal = refusalOf(failure);
      // A throttle says nothing new about the profile. Any other failure shows that EC2 got past it.
      const isHeldUp = failure.reason === 'profile' || failure.reason === 'throttled';
      const { status = 'ready', askedAt = 0, watchedMs = 0 } = refusal?.watch?.latest ?? {};
      isWrong = isHeldUp && status !== 'ready' && Math.min(watchedMs, askedAt - (refusal?.at ?? 0)) >= call.grace.ms;
    },

    isProfileWrong: () => isWrong,

    async explain(failure, ending) {
      if (!refusal || !(isWrong || failure.reason === 'profile')) return failure.error;
      const { profile, at, error, watch } = refusal;
      const { origin } = profileSource(input, profile);
      const fail = (reason: InstanceProfileError['reason'], message: string): InstanceProfileError => {
        const whole = `${message}${origin ? ` It comes from ${origin}.` : ''} ${ending}`;
        return new InstanceProfileError(whole, reason, profile, now() - at, error);
      };
      const latest = watch?.latest;
      if (isWrong && latest && latest.status !== 'ready') {
        const explained = explainSighting(latest, profile, latest.askedAt - at, watch.hint);
        return endedBy('notFoundGraceMs', fail(latest.status, await abortable(call.signal, explained)));
      }
      const refused = `${operation} still refused instance profile ${quote(profile)} after ${seconds(now() - at)}`;
      return fail(
        'not-propagated',
        `${refused} (${timeLimitOf(error) ?? 'propagationTimeoutMs'}): ${relay(error)} ${whatIamShows(refusal)}`,
      );
    },

    stop: () => refusal?.leave?.(),
  };
}
