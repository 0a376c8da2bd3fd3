import type { Because, RetryReason } from '../sdk/outcome.js';

/**
 * What happened, by `type`. Later releases may add types.
 * @inline
 */
export type EventDetail =
  /** A request failed, or a sibling's with the same profile did, and the call will try again. */
  | {
      type: 'retry';
      operation: string;
      attempt: number;
      reason: RetryReason;
      /** The write that explains the refusal, where the plugin has seen one. */
      because?: Because;
    }
  /** The plugin stopped waiting, or with `waitedMs: 0` did not start on what reads like a race. The message says why. */
  | { type: 'gave-up'; operation: string; waitedMs: number; because?: Because }
  /** IAM was asked about a profile. After `unavailable` the call goes on without IAM. */
  | { type: 'profile-check'; profile: string; status: 'not-found' | 'no-role' | 'ready' | 'unavailable' }
  /** These tags will go through CreateTags. `unconfirmed`: the response could not show whether they arrived. */
  | { type: 'tag-fallback'; resourceTypes: string[]; reason: 'refused' | 'dropped' | 'unconfirmed' }
  /** EC2 accepted these tags at launch. Sending them again, as a precaution, was denied. */
  | { type: 'tags-unconfirmed'; resourceTypes: string[] }
  /** The launch creates nothing of this type, so its tag specification was left out. */
  | { type: 'tags-skipped'; resourceType: string }
  /** The instances exist. Any tagging after launch is still to come. */
  | { type: 'launched'; instanceIds: string[] }
  | { type: 'tagged'; resourceType: string; resourceIds: string[] }
  | { type: 'group-created'; groupName: string }
  | { type: 'group-adopted'; groupName: string }
  | { type: 'refresh-started'; groupName: string; refreshId: string }
  | { type: 'refresh-adopted'; groupName: string; refreshId: string }
  | { type: 'capacity'; groupName: string; inService: number; desired: number }
  /** What a wait sees has changed. `state` is its words for that, and may be reworded. */
  | { type: 'waiting'; state: string }
  /** A candidate had no room, so the one at this index is tried. The message has the refusal. */
  | { type: 'next-candidate'; candidate: number }
  /**
   * `launchFirstAvailable` has seen these live instances under its key, from a launch that is later than the key's first.
   * A caller whose own check for a duplicate was cut short may be using them.
   */
  | { type: 'surplus'; instanceIds: string[]; region: string | undefined }
  /** A group's launch failed for a reason that may pass, such as a shortage. The message has AWS's words. */
  | { type: 'scaling-delayed'; groupName: string }
  /** EC2 launched the instance without its profile, so the profile was associated afterwards. */
  | { type: 'profile-associated'; instanceId: string; profile: string }
  /** The input has an `IamInstanceProfile` with neither a name nor an ARN, which means no profile. */
  | { type: 'empty-profile'; path: string }
  /** The input has a field that looks like a newer SDK's. The installed SDK will not send it. */
  | { type: 'unknown-field'; path: string };

/** What `onEvent` receives. */
export type SettleEvent = EventDetail & {
  /** One line for a log. Its wording may change; the other fields will not. */
  message: string;
  /** Time since the call began. */
  elapsedMs: number;
};

/** A listener that throws or rejects changes nothing. */
export function notify(
  listener: ((event: SettleEvent) => unknown) | undefined,
  event: EventDetail,
  message: string,
  elapsedMs: number,
): void {
  const tell = async (): Promise<unknown> => await listener?.({ ...structuredClone(event), message, elapsedMs });
  tell().catch(() => {});
}
