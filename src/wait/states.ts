// Finds the state in a reply of any service: it is the field that the waiter reads. Nothing else of a reply is shown.
import { asText } from '../rules/thrown.js';
import { isPlain } from '../util/plain.js';
import { listOf, quote, relay } from '../util/text.js';

type Fields = Record<string, unknown>;

const STATE = /(State|Status|^state|^status|^reason)(Code|Name)?$/;
/** Inside a state that is an object, such as an instance's. */
const STATE_VALUE = /^(Name|Code|Value|name|code)$/;
const REASON = /^(State(Transition|Change)?|Status|Failure|Error|Stopped)?(Reason|Message|Details?)s?$/i;

/** AWS's words on a state, from the fields beside it. One that is named after the state comes first. */
function reasonBeside(holder: Fields, field: string): string | undefined {
  const keys = Object.keys(holder).filter((key) => key !== field);
  const named = keys.filter((key) => key.startsWith(field) && REASON.test(key.slice(field.length)));
  // EKS lists its reasons as the issues of a thing's health.
  const issues = isPlain(holder.health) ? [holder.health.issues] : [];
  return [...[...named, ...keys.filter((key) => REASON.test(key))].map((key) => holder[key]), ...issues]
    .map((value) => [value].flat()[0])
    .map((value) => asText(isPlain(value) ? (value.Message ?? value.message) : value))
    .find((text) => text.trim() !== '');
}

/** A copy of a reply to show to a waiter, and a function that puts the states that it has read into words. */
export function traceStates(reply: object): { copy: object; describe: () => string } {
  const seen = new Set<string>();
  const trace = (value: unknown, outer?: { holder: Fields; field: string }): unknown => {
    if (Array.isArray(value)) return value.map((item) => trace(item));
    if (!isPlain(value)) return value;
    const copy: Fields = {};
    for (const [key, inner] of Object.entries(value)) {
      const place = STATE.test(key) ? { holder: value, field: key } : STATE_VALUE.test(key) ? outer : undefined;
      // A waiter may compare counts too, and those hold no secret.
      const count =
        typeof inner === 'number'
          ? `${key} is ${inner}`
          : key === 'deployments' && Array.isArray(inner) && `${key} has ${inner.length}`;
      if (count && key !== 'httpStatusCode') {
        Object.defineProperty(copy, key, { get: () => (seen.add(count), trace(inner)), enumerable: true });
        continue;
      }
      if (!place || typeof inner !== 'string') {
        Object.defineProperty(copy, key, { value: trace(inner, place), enumerable: true });
        continue;
      }
      const get = (): string => {
        const reason = reasonBeside(place.holder, place.field) ?? reasonBeside(value, key);
        const why = reason && reason !== inner ? ` (${relay(reason).slice(0, -1)})` : '';
        seen.add(`${place.field} is ${quote(inner)}${why}`);
        return inner;
      };
      Object.defineProperty(copy, key, { get, enumerable: true });
    }
    return copy;
  };
  // The waiter goes on to turn the whole reply into JSON, which would read every field.
  const copy = Object.assign(trace(reply) as object, isPlain(reply) && { toJSON: () => 'the reply' });
  return { copy, describe: () => listOf([...seen].sort()) || 'a reply with no state' };
}
