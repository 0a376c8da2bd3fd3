// The general wording from which the plugin infers a race, on any service. Each pattern reads the lower-case words of
// words.ts. A repetition is bounded or anchored, to keep it linear. Each has a text that only it matches, in
// test/decisions/signs.json. It is closed to new patterns: a race that it misses gets a listed rule, in listed.ts.
import type { Wording } from './words.js';

/** These read the code, a full stop, and the message. */
// prettier-ignore
const IN_TEXT = {
  exists: [
    /already exist|exists already/, /(?<!not|no such) exists( exception| fault)?\. /, /been taken/, /duplicate/,
    /already (has|have|own|taken|registered|created|present)(?!.{0,60}(in progress|pending|running))/,
  ],
  /** Waiting mends none of these, whatever else the refusal says. */
  final: [
    /pre ?-?condition/, /conditional (check|request)/, /optimistic lock/, /revision id/,
    /\b(version|token)\b.{0,60}(mismatch|not match|not the (latest|current)|out of date|outdated|has changed)/,
    /(?<!must )not empty/, /explicit deny/, /satisfy constraint/, /validation errors? detected/, /dry run/,
  ],
  /** AWS only relays the words of the user's trigger, model, database or expression. A repeat would run that again. */
  relayed: [/^user lambda/, /^database error/, /sql ?state/, /^invalid request exception\. line \d+:\d+/, /^model (stream )?error/, /^dependency failed/, /(condition|update|filter|projection) expression|expression attribute/],
  /** On a create call, this is another way to say that it exists. */
  'name-in-use': [/\b(name|identifier|alias)\b.{0,60}(in use|used)/, /^[a-z ]{0,60}in use[a-z ]{0,12}\. $/],
  'under-way': [
    /(?<!review )in progress/, /still (ongoing|processing|running|being)/,
    /concurrent(ly)? (modif|updat|operation|request|change|access|tag|deploy|attempt|call)/,
    /conflicting (\w+ )?(operation|update|request|change)/, /operation aborted/, /simultaneous/, /temporarily unmodifiable/,
    /(another|previous|prior|other) (\w+ )?(operation|update|request|change|modification|transaction)s? (is|are|has not|not|on|to (complete|finish))\b/,
    /\bbeing (created|modified|updated|provisioned|processed|changed|enabled|disabled)/,
    /(operation|update|change) (is )?(running|pending)/, /too many (updates|operations)/, /\bbusy\b/,
  ],
  'being-deleted': [/\bbeing deleted/, /deleted recently|recently deleted/],
  /** With `being-deleted`, a namesake that is on its way out. */
  leaving: [/draining/, /deleting/],
  scheduled: [/(scheduled|marked) for deletion/],
  later: [
    /(try|retry)(ing)? (again |the \w+ (again )?|your \w+ (again )?)?(later|shortly|in (a few|a (little )?(moment|minute|while)|some|\d)|after (a few|a (short )?(while|delay)|some|\d))/,
    /\bwait (a few|a (moment|minute|while)|some|\d+ (second|minute)|and (try|retry))/,
  ],
  /** "Change X and try again", and limits, which ask for more than patience. */
  'needs-action': [
    /\b(modify|change|fix|correct|reduce|increase|delete|remove|verify|check|choose)\b.{0,200}\b(and|then) (try|retry)/,
    /limit/, /quota/, /capacity/,
  ],
  quota: [/^limit exceeded(?!.*\brate\b)/],
  access: [
    /\b(roles?|principals?|instance ?profile|iam)\b|assum/, /trust/, /permission/, /authoriz(e|ed|ation)\b/, /privilege/, /credential/, /denied/, /forbidden/,
    /(unable to|could not|cannot|can not|can't|failed to) (\w+ )?(access|validate|verify|deliver|write|read|publish|put|describe|list|retrieve|invoke)/,
    /(no|not have|insufficient|invalid|grant|lacks?) (\w+ )?access\b/, /insufficient .{0,30}policy/, /(not |in)accessible/,
  ],
  principal: [/principal/],
  'linked-role': [/service.?linked role/],
  /** The request's form is wrong, whichever role it names. */
  malformed: [
    /\b(is|are) required/, /required (parameter|field)/, /missing (required )?parameter/, /must be (specified|provided)/, /cannot be used without/,
    /not a valid (\w+ )?arn/, /no principals/, /syntax/, /valid json/, /not well.formed/, /not supported/, /unsupported(?! (principal|role))/,
    /(limit|quota) exceeded/, /exceeds? /,
  ],
  /** The role's own trust policy decides these, so they are about the role and not the caller. */
  assuming: [/not authorized to perform:? sts: ?(assume role|tag session|set source identity)/],
  'unknown-credentials': [
    /invalid (access key|client token)/, /unrecognized client/, /auth failure/, /security token .{0,40}invalid/,
  ],
  'wrong-state': [
    /\b(invalid|incorrect|wrong|unexpected|current|valid|correct|following|this)( \w+){0,4} (state(?! machine)|status(?! code))\b/,
    /\bstate( exception| fault)?\. /, /\bin (the |a |an )?(\w+ ){1,2}(state(?! machine)|status)\b/, /\bin (state(?! machine)|status)\b|\b(state|status) (is|of|must)\b/,
    /\b((?<!could )not|n't|never reached|must be) (yet |currently |in |the |an? ){0,3}(ready|available|active|running|stopped|completed?|connected|online|stable|deployed|issued|in.?service)\b/,
    /\bpending\b/, /(\b(is|are|still|currently|state|status|in|finished)|[:-]) (creating|updating|modifying|initiali[sz]ing|provisioning|starting|stopping|rebooting|activating|transitioning)\b/,
    /\b(in use|conflict)( exception)?\. $/, /^resource in use/,
  ],
  /** A state that the thing will not leave by itself. */
  'lasting-state': [
    /\b(state|status):? (is |of )?(\w+ )?failed/, /failed (state|status)/, /(?<!\b(be|been|not) (?=disabled)|be )\b(terminated|deleted|disabled|expired|cancell?ed)\b/, /(rollback|delete) complete/,
    /pending (\w+ )?(import|delet|rotation|accept|verif|valid|confirm)/, /(scheduled|marked) for deletion/, /deleting/, /review in progress/,
    /existing/, /is present/, /must be enabled/, /not the active/, /storage class/, /already (attached|associated)/,
  ],
  /** Only a stop brings this state about. */
  'needs-stop': [/\b(not|must be|to be one of) (in |the |an? ){0,2}stopped\b/],
  /** A stop does not bring this one about, unless "stopped" is given as a choice. */
  'needs-running': [
    /^(?!.*\bstopped).*\b(not|n't|must be) (yet |currently |in |the |an? |state |status ){0,4}(available|active|running|online|in.?service)\b/,
    /\bis (in (the )?)?stopped\b/,
  ],
  /** Only an update brings this one about. */
  'needs-disabling': [/\b(not( been)?|must be) disabled/],
  'in-use': [
    /(?<!not )\bin.use\b/, /dependen(c|t)/, /delete conflict/, /being used|\bused by/, /referenc(ed|es) (by|in)/,
    /\b(still|currently|already) (attached|associated|referenced|has|have|contains?|used|registered|mapped|assigned|(a )?member)/,
    /must (first )?(be )?(remov|detach|delet|disassociat|deregister)\w+ .{0,80}(first|before)/, /(attached|associated) (to|with) (an?\b|one\b|#)/,
    /\bhas non.deleted/, /\bhas (\w+ )?(attachments|associations|active|attached|associated)\b/, /contains (\w+ )?(instances|services|tasks|resources)/,
  ],
  /** Said to a delete, this means "in use" too, unless it gives a reason that lasts. */
  'cannot-delete': [/^(?!.*(protect|default|permission|authoriz|denied)).*(cannot|can't|can not|unable to) (be )?delete/],
};

/** These read the message alone, since a code such as ResourceInUse or MalformedPolicy covers many things. */
// prettier-ignore
const IN_MESSAGE = {
  /** A policy is refused for no stated reason. If it names a new identity, that is the likely one. */
  policy: [/^(?!.*\b(action|resources?|condition|statement|element|size|length)\b).*\bpolicy\b/],
  role: [
    /\b(role|instance ?profile|principal)\b|assume/,
    // A service says that it was denied itself.
    /^(?!user|you|caller|the caller|account|the account|#)(\w+ ){1,4}(is not authorized|does not have|is unable)/,
  ],
  'denies-you': [/\byou (are|do) not (allowed|authorized|have)/],
  'pass-role': [/pass role/],
  'says-in-use': [...IN_TEXT['in-use'], ...IN_TEXT['cannot-delete']],
  /** The thing's own state is in the way, and no other thing. */
  'own-state': [/being (created|updated|modified)/, /creating|updating|modifying/, /\b(state|status)\b/],
};

export const SIGNS = { ...IN_TEXT, ...IN_MESSAGE };
export type WordingSign = keyof typeof SIGNS;

export const signsIn = ({ text, message }: Wording): WordingSign[] =>
  (Object.keys(SIGNS) as WordingSign[]).filter((sign) =>
    SIGNS[sign].some((pattern) => pattern.test(sign in IN_MESSAGE ? message : text)),
  );

export const DENIED_PRINCIPAL = /\buser:? #(\d+) is not authorized/;
