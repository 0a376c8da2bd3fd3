/** One of the SDK's exported schemas, such as `RunInstancesRequest$`, decoded one level deep. */
export type Shape = (
  | { kind: 'string' | 'number' | 'boolean' | 'date' | 'unknown' }
  | { kind: 'list'; item: unknown }
  | { kind: 'object'; members: Map<string, unknown> }
) & {
  /** The names on the wire, where they differ from the member's own. */
  traits?: { xmlName?: string; ec2QueryName?: string };
};

const SCALARS = { 0: 'string', 1: 'number', 2: 'boolean', 4: 'date', 5: 'date', 6: 'date', 7: 'date' } as const;
const LIST_OF_SCALARS = 64;
const [ALIAS, LIST, STRUCTURE] = [0, 1, 3];

const decoded = new WeakMap<object, Shape>();

/**
 * A schema is a number for a scalar or a list of them, a function that gives a schema, a pair of schema and traits, or
 * a tuple that starts with its type. The types are `StaticSchema` in `@smithy/types`. What we do not know is `unknown`.
 */
export function shapeOf(schema: unknown): Shape {
  if (typeof schema === 'function') return shapeOf((schema as () => unknown)());
  if (typeof schema === 'number') {
    if (schema & LIST_OF_SCALARS) return { kind: 'list', item: schema - LIST_OF_SCALARS };
    return { kind: SCALARS[schema as keyof typeof SCALARS] ?? 'unknown' };
  }
  if (!Array.isArray(schema)) return { kind: 'unknown' };
  const shape = decoded.get(schema) ?? decodeTuple(schema);
  decoded.set(schema, shape);
  return shape;
}

function decodeTuple(schema: unknown[]): Shape {
  if (schema.length === 2) return { ...shapeOf(schema[0]), traits: schema[1] as Shape['traits'] };
  const [type, , , , first, members] = schema;
  if (type === ALIAS) return shapeOf(first);
  if (type === LIST) return { kind: 'list', item: first };
  if (type !== STRUCTURE || !Array.isArray(first) || !first[0] || !Array.isArray(members)) return { kind: 'unknown' };
  return { kind: 'object', members: new Map((first as string[]).map((name, i) => [name, members[i]])) };
}

/** The schemas of an operation's input and output, from one such as `RunInstances$`. */
export const schemasOf = (operation: unknown[]): { input: unknown; output: unknown } => ({
  input: operation[4],
  output: operation[5],
});

/** A command's operation and namespace. They are string literals in its schema, where a minifier leaves them alone. */
export function namesOf(command: object): { operation: string; namespace?: string } {
  const { schema } = command as { schema?: unknown };
  const [, namespace, operation] = Array.isArray(schema) ? (schema as unknown[]) : [];
  if (typeof namespace === 'string' && typeof operation === 'string') return { operation, namespace };
  return { operation: command.constructor.name.replace(/Command$/, '') };
}
