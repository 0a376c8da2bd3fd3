/** The kinds of thing that the plugin remembers. `id` is any EC2 id, whose prefix says what it is. */
export type Thing =
  | 'id'
  | 'security-group'
  | 'key-pair'
  | 'template'
  | 'placement-group'
  | 'group'
  | 'role'
  | 'profile'
  | 'policy'
  | 'user'
  | 'bucket'
  | 'key'
  | 'alias'
  | 'function';

/** Where an error names the things that it is about. The first place that names any counts. */
export interface Subject {
  thing: Thing;
  /** A global pattern for the message. The name is its first group, or else the whole match. */
  inMessage?: RegExp;
  /** A path such as `input.Bucket` or `error.BucketName`. */
  at?: string;
}

/** A refusal that may pass with time. */
export type Race = {
  /** For the table in docs/plugin.md. */
  about: string;
  /** Matches the code without its `Exception` or `Fault`, which the SDK adds to some. */
  code: RegExp;
  message?: RegExp;
  /** Only where the same text means something else in another operation. */
  operation?: RegExp;
  source: string;
} & (
  | {
      /**
       * - `passes`: the text says that it will pass, or is about a new profile.
       * - `a-minute`: a new role or policy and a wrong one get the same text.
       * - `after-teardown`: instances that are on their way out may be what blocks it.
       */
      wait: 'passes' | 'a-minute' | 'after-teardown';
    }
  /** Only if every thing that the error is about has just been created. */
  | { wait: 'if-new'; subjects: Subject[] }
);

export const github = (path: string): string => `https://github.com/${path}`;

/** The EC2 ids in a message that have one of these prefixes. */
export const ids = (prefixes: string): Subject => ({
  thing: 'id',
  inMessage: new RegExp(`(?<![\\w-])(?:${prefixes})-[\\w-]+`, 'g'),
});
