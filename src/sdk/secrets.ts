// Finds the values of a request, or of its reply, that no event, message or debug line may show.
import type { Values } from '../rules/quoted.js';
import { isPlain, readable } from '../util/plain.js';
import { shapeOf } from './schema.js';

/** Many schemas leave a secret unmarked, so a field's name counts too, in any service. */
const SECRET_NAME =
  /(Passwords?|Passphrase|UserData|(Auth|Access|Refresh)Token|ClientSecret|(Secret|SecretAccess|Private)Key)$/i;

/** As `operation.field`. An AppSync key's id is the key itself. */
const SECRET_ID = /^(Create|Update|Delete)ApiKey\.(id|value)$/;

/** Sorts the strings of an input or an output by what its schema says of them. The keys of a secret map are secret too. */
export function valuesIn(operation: string, schema: unknown, top: unknown): Values {
  const values: Values = { secret: new Set(), open: new Set() };
  // An input may refer to itself, or use one object both openly and as a secret.
  const seen = { secret: new Set<object>(), open: new Set<object>() };
  const queue: [value: unknown, schema: unknown, isSecret: boolean][] = [[top, schema, false]];
  for (const [value, own, within] of queue) {
    const shape = shapeOf(own);
    const isSecret = within || shape.isSensitive === true;
    const kind = isSecret ? 'secret' : 'open';
    if (typeof value === 'string') values[kind].add(value);
    if (!(Array.isArray(value) || isPlain(value)) || seen[kind].has(value)) continue;
    seen[kind].add(value);
    for (const [key, inner] of readable(value)) {
      const member =
        shape.kind === 'object' ? shape.members.get(key) : shape.kind === 'list' ? shape.item : shape.inner?.(key);
      if (shape.key !== undefined) queue.push([key, shape.key, isSecret]);
      queue.push([inner, member, isSecret || SECRET_NAME.test(key) || SECRET_ID.test(`${operation}.${key}`)]);
    }
  }
  return values;
}
