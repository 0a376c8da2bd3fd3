// The one definition of "not found", for the plugin and the waits.
import { fieldsOf } from './thrown.js';
import { type Kind, kindOf, namesIn, readWording, type Wording } from './words.js';

/** A code that denies somebody. Unless the message says whom, that is the caller. */
export const DENIAL = /^(\w+\.)?(AccessDenied|Unauthorized|NotAuthorized|Authorization|Forbidden|AuthFailure|403$)/;

export const MISSING_CODE = /NotFound|NoSuch|DoesNotExist|NotExist|Non[Ee]xistent|UnavailableEntity|\.Unknown$|^404$/;

/** Words that come after the name of the missing thing. */
const IS_MISSING =
  /\b(not (be |been )?found|cannot be found|(do|does|did) ?n[o']t exist|not exist|(is|are) unknown|may not be valid|(?<weak>(is|are) (invalid|not valid)))\b/g;

/** Words that come before the name of the missing thing. */
const FINDS_NO =
  /\b(no such|(cannot|can not|can't|could not|couldn't|unable to|failed to) (find|locate|retrieve)|non.?existent|no(?= [^.]{1,60}\b(found|exists?)\b)|(?<weak>invalid|unknown|no)) /;

const FILLER =
  /^(the|an?|one|or|more|specified|requested|given|provided|following|invalid|unknown|no|such|non|existent|not|found|doe|exist|exception|fault|error|id|identifier|name|arn|url|resource|entity|unavailable|scope|aw|\d+)$/;
const kindIn = (phrase: string): Kind => kindOf(phrase).filter((word) => !FILLER.test(word));

/** What follows these is the owner, as in "no policy for the repository", unless it is "for name X". */
const OWNER = / (for|in|on|of|under|from|to|at)\b(?! (the )?(name|id|arn|identifier)\b)/;
const END_OF_NOUN = /#|[,(:]| (with|for|that|you|is|are|was|were|could|can|has|have|named|associated|found|exists?)\b/;
const SENTENCE_BREAK = /[.;] |: (?!#)| - | (because|since|but) /;

function phraseOf(message: string): { phrase: string; isWeak: boolean } | undefined {
  // A message that relays another's ends with it.
  const matches = [...message.matchAll(IS_MISSING)];
  const last = matches.findLast(({ groups }) => !groups?.weak) ?? matches.at(-1);
  const before = FINDS_NO.exec(message);
  if (last && !(last.groups?.weak && before && !before.groups?.weak)) {
    const [named = ''] = /^(:| (for|with) (name|id|arn):?) #\d+/.exec(message.slice(last.index + last[0].length)) ?? [];
    const start = message.slice(0, last.index).split(SENTENCE_BREAK).at(-1) ?? '';
    return { phrase: `${start.split(OWNER, 1)[0]}${named}`, isWeak: Boolean(last.groups?.weak) };
  }
  if (!before) return undefined;
  const [sentence = ''] = message.slice(before.index + before[0].length).split(SENTENCE_BREAK, 1);
  return { phrase: sentence.split(OWNER, 1)[0] ?? '', isWeak: Boolean(before.groups?.weak) };
}

/** What an error says is missing. With no `kinds` it does not say what sort of thing, and with no `names` not which. */
export interface Missing {
  kinds: Kind[];
  names: string[];
  /** It only calls an id invalid, which may also mean that the id is malformed. */
  isDoubtful: boolean;
}

export function missingIn(wording: Wording): Missing | undefined {
  const { code, message } = wording;
  const { phrase = '', isWeak = true } = phraseOf(message) ?? {};
  const said = kindIn(phrase.split(END_OF_NOUN, 1)[0] ?? '');
  const byCode = MISSING_CODE.test(code) || (message === '' && /^Invalid\w+Id$/.test(code));
  const isAboutId = said.length > 0 && /\b(id|identifier)s?\b/.test(phrase);
  if (!byCode && isWeak && !isAboutId) return undefined;

  const coded = byCode ? kindIn(code.replace(/^(AWS\.\w+|[A-Z\d]+)\.|^WAF/, '')) : [];
  const kinds = [said, coded].filter((kind) => kind.length > 0);
  return {
    kinds,
    names: namesIn(wording, phrase),
    isDoubtful: isWeak && !byCode && !phrase.includes('identifier specified'),
  };
}

/** For a wait, which has no write to go by, and must stop at a malformed id or a denial. */
export function isNotFound(error: unknown): boolean {
  const wording = readWording(error);
  const isDenial = DENIAL.test(wording.code) || fieldsOf(error).$metadata?.httpStatusCode === 403;
  return missingIn(wording)?.isDoubtful === false && !isDenial;
}
