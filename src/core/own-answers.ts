// The failure of a shared request can name the ids of every call. Each call gets to see only its own. Pure.
import { fieldsOf, messageOf } from '../rules/thrown.js';
import type { Failure } from '../sdk/outcome.js';
import type { Found } from './lookup.js';

/** What AWS said of each id: its items, or else why there are none. */
export type Answers<Item> = [id: string, answer: Found<Item>][];

/** A copy of AWS's error in other words. The rest of the error is left behind, as it holds the whole reply. */
function reworded(error: unknown, message: string): unknown {
  const { name, Code, $fault, $metadata } = fieldsOf(error);
  const copy = Object.setPrototypeOf(new Error(message), Object.getPrototypeOf(error) as object) as Error;
  return Object.assign(copy, { name, Code, $fault, $metadata });
}

function ownFailure(failure: Failure, isOthers: (id: string) => boolean): Failure {
  const whole = messageOf(failure.error);
  const message = whole
    .replace(/[\w-]+/g, (word) => (isOthers(word) ? '...' : word))
    .replace(/\.{3}(, ?\.{3})+/g, '...');
  const advise: Failure['advise'] = (options) => {
    const advice = failure.advise?.(options);
    return advice?.because && isOthers(advice.because.name)
      ? { ...advice, because: undefined, note: undefined }
      : advice;
  };
  return { ...failure, error: message === whole ? failure.error : reworded(failure.error, message), advise };
}

export function withoutOthers<Item>(answers: Answers<Item>, all: Set<string>, ownIds: string[]): Answers<Item> {
  if (!answers.some(([, { failure }]) => failure)) return answers;
  const own = new Set(ownIds);
  const copies = new Map<Failure, Failure>();
  return answers.map(([id, { items, failure }]) => {
    if (failure && !copies.has(failure))
      copies.set(
        failure,
        ownFailure(failure, (one) => all.has(one) && !own.has(one)),
      );
    return [id, { items, failure: failure && copies.get(failure) }];
  });
}
