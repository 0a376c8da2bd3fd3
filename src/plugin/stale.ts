// "Another update is in progress" can mean that a request is stale: sent again, it would overwrite a change that its
// caller has never seen. These two rules hold such a request back, even where the plugin has a reason to wait. Pure.
import { DELETES, DETACHES, isUnique, isWrite, REPLACES } from '../rules/naming.js';
import { overlapping, readDocument } from './document.js';
import { mentioning } from './fields.js';
import type { Memory } from './memory.js';
import { isSameRegion } from './names.js';
import type { Refusal } from './refusal.js';
import type { SentWrite, Write } from './write.js';

/** A reason not to send a request again. It is not final while it depends on a write that AWS has yet to answer. */
export type Objection = { isFinal: true; why: string; write?: Write } | { isFinal: false };

const isInService = ({ place }: Refusal, write: SentWrite): boolean =>
  write.place.service === place.service && isSameRegion(write.place, place);

/** Whether the request replaces or deletes, and was told of another change. A quota on simultaneous work is no change. */
function meetsAnotherChange({ operation, verb, signs, text, listed }: Refusal): boolean {
  const overwrites = isWrite(operation) && [REPLACES, DELETES, DETACHES].some((verbs) => verbs.test(verb));
  return overwrites && signs.has('under-way') && !/limit|quota/.test(text) && !listed?.waitsForOthers;
}

/** Gives a test of whether a write may be the change that a refusal tells of. */
function mayBeTheChange(refusal: Refusal): (write: SentWrite) => boolean {
  const { place, operation, input, names, given } = refusal;
  const requested = given.map(({ value }) => value);
  const inMessage = names.filter((name) => isUnique(name) || requested.includes(name));
  const ofDocument = readDocument(place.service, operation, input)?.naming.map(({ value }) => value);
  const known = inMessage.length > 0 ? inMessage : ofDocument;
  const namesIt = mentioning(known ?? requested);
  // Where we cannot tell which thing is locked, the lock may be the whole account's, as for SSM's parameters.
  return (write) => isInService(refusal, write) && (namesIt(write.fields) || (!known && write.operation === operation));
}

/** A request that replaces or deletes waits only behind a change that may be the script's own, made after `since`. */
export function behindAnothersChange(refusal: Refusal, memory: Memory, since: number): Objection | undefined {
  if (!meetsAnotherChange(refusal)) return undefined;
  const mayBeIt = mayBeTheChange(refusal);
  if (memory.writes(refusal.place, (write) => write.at > since && mayBeIt(write)).length > 0) return undefined;
  if (memory.isInFlight(refusal.place, mayBeIt)) return { isFinal: false };
  const why = `the change that is under way may be someone else's, which this request would overwrite. No recent write through this plugin explains it. To wait all the same, give expect: ['busy']`;
  return { isFinal: true, why };
}

/** A request that replaces a document is stale once another has replaced that. `serial` is the last write before it began. */
export function overtaken(refusal: Refusal, memory: Memory, serial: number): Objection | undefined {
  const { place, operation, input } = refusal;
  const document = readDocument(place.service, operation, input);
  if (!document) return undefined;
  const overlaps = overlapping(document.naming, document.parts);
  const isRival = (write: SentWrite): boolean =>
    write.operation === operation && isInService(refusal, write) && overlaps(write.document);
  const [write] = memory.writes(place, (one) => one.serial > serial && isRival(one));
  if (!write) return memory.isInFlight(place, isRival) ? { isFinal: false } : undefined;
  const why = `another ${operation} of the same thing has succeeded since this one began, and this one would overwrite it. To send it all the same, give expect: ['busy']`;
  return { isFinal: true, why, write };
}
