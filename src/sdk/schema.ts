/** One of the SDK's exported schemas, such as `RunInstancesRequest$`, decoded one level deep. */
export type Shape = (
  | { kind: 'string' | 'number' | 'boolean' | 'date' | 'unknown' }
  | { kind: 'list'; item: unknown }
  | { kind: 'object'; members: Map<string, unknown> }
) & {
  /** The names on the wire, where they differ from the member's own. */
  traits?: { xmlName?: string; ec2QueryName?: string };
  isSensitive?: boolean;
  /** For a map or a union, whose kind is `unknown`: the schema of a map's keys, and of the value under a key. */
  key?: unknown;
  inner?: (key: string) => unknown;
};

const SCALARS = { 0: 'string', 1: 'number', 2: 'boolean', 4: 'date', 5: 'date', 6: 'date', 7: 'date' } as const;
const LIST_OF_SCALARS = 64;
const MAP_OF_SCALARS = 128;
const [ALIAS, LIST, MAP, STRUCTURE, UNION] = [0, 1, 2, 3, 4];
/** Traits are an object, or else bits. */
const SENSITIVE_BIT = 8;

const decoded = new WeakMap<object, Shape>();

/**
 * A schema is a number for a scalar or a list of them, a function that gives a schema, a pair of schema and traits, or
 * a tuple that starts with its type. The types are `StaticSchema` in `@smithy/types`. What we do not know is `unknown`.
 */
export function shapeOf(schema: unknown): Shape {
  if (typeof schema === 'function') return shapeOf((schema as () => unknown)());
  if (typeof schema === 'number') {
    if (schema & LIST_OF_SCALARS) return { kind: 'list', item: schema - LIST_OF_SCALARS };
    if (schema & MAP_OF_SCALARS) return { kind: 'unknown', key: 0 };
    return { kind: SCALARS[schema as keyof typeof SCALARS] ?? 'unknown' };
  }
  if (!Array.isArray(schema)) return { kind: 'unknown' };
  const shape = decoded.get(schema) ?? decodeTuple(schema);
  decoded.set(schema, shape);
  return shape;
}

function decodeTuple(schema: unknown[]): Shape {
  const isMember = schema.length === 2;
  const traits = schema[isMember ? 1 : 3] as Shape['traits'] & { sensitive?: unknown };
  const shape = isMember ? { ...shapeOf(schema[0]), traits } : decodeType(schema);
  return (typeof traits === 'number' ? traits & SENSITIVE_BIT : traits?.sensitive)
    ? { ...shape, isSensitive: true }
    : shape;
}

function decodeType([type, , , , first, second]: unknown[]): Shape {
  if (type === ALIAS) return shapeOf(first);
  if (type === LIST) return { kind: 'list', item: first };
  if (type === MAP) return { kind: 'unknown', key: first, inner: () => second };
  if (!Array.isArray(first) || !first[0] || !Array.isArray(second)) return { kind: 'unknown' };
  const members = new Map((first as string[]).map((name, i): [string, unknown] => [name, second[i]]));
  if (type === STRUCTURE) return { kind: 'object', members };
  return { kind: 'unknown', ...(type === UNION && { inner: (key: string) => members.get(key) }) };
}

/** The schemas of an operation's input and output, from one such as `RunInstances$`. */
export const schemasOf = (operation: unknown): { input: unknown; output: unknown } => ({
  input: (operation as unknown[] | undefined)?.[4],
  output: (operation as unknown[] | undefined)?.[5],
});

/** A command's operation and namespace. They are string literals in its schema, where a minifier leaves them alone. */
export function namesOf(command: object): { operation: string; namespace?: string } {
  const { schema } = command as { schema?: unknown };
  const [, namespace, operation] = Array.isArray(schema) ? (schema as unknown[]) : [];
  if (typeof namespace === 'string' && typeof operation === 'string') return { operation, namespace };
  return { operation: command.constructor.name.replace(/Command$/, '') };
}
