/** Not a comparison with Object.prototype, which is another object inside a test runner's sandbox. */
export function isPlain(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value) as object | null;
  return !prototype || !Object.getPrototypeOf(prototype);
}

/** A copy of lists and plain objects, for data whose schema we do not know. */
export function copyPlain<T>(value: T): T {
  if (Array.isArray(value)) return value.map(copyPlain) as T;
  if (!isPlain(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, copyPlain(inner)])) as T;
}

/** Like a spread, but it runs no getter. */
export const extend = <T extends object>(base: T, more: object): T =>
  Object.defineProperties(
    {},
    { ...Object.getOwnPropertyDescriptors(base), ...Object.getOwnPropertyDescriptors(more) },
  ) as T;

/** The SDK reads only the fields that it knows, and each once, so a call can succeed with a getter that throws. */
export function readable(holder: object): [string, unknown][] {
  return Object.keys(holder).flatMap((key): [string, unknown][] => {
    try {
      return [[key, (holder as Record<string, unknown>)[key]]];
    } catch {
      return [];
    }
  });
}

const isEmpty = (value: unknown): boolean =>
  (Array.isArray(value) || isPlain(value)) && Object.keys(value).length === 0;

/** A copy without the lists and objects that hold nothing, which the SDK does not send to EC2. */
export function withoutEmpty<T>(value: T): T {
  if (Array.isArray(value)) return value.map(withoutEmpty).filter((item) => !isEmpty(item)) as T;
  if (!isPlain(value)) return value;
  const entries = Object.entries(value).map(([key, inner]) => [key, withoutEmpty(inner)]);
  return Object.fromEntries(entries.filter(([, inner]) => !isEmpty(inner))) as T;
}
