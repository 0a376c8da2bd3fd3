import { type Shape, shapeOf } from '../sdk/schema.js';

/** EC2 speaks its own dialect of the query protocol that IAM and Auto Scaling use. */
export type Dialect = 'ec2' | 'query';

interface Node {
  text?: string;
  children: Map<string, Node>;
}

function decode(node: Node, shape: Shape, dialect: Dialect): unknown {
  if (shape.kind === 'list') {
    const items = dialect === 'ec2' ? node : node.children.get('member');
    return [...(items?.children.values() ?? [])].map((item) => decode(item, shapeOf(shape.item), dialect));
  }
  if (shape.kind === 'object') {
    const entries = [...shape.members].flatMap(([name, schema]) => {
      const member = shapeOf(schema);
      const key = member.traits?.ec2QueryName ?? member.traits?.xmlName ?? name;
      const child = node.children.get(key.toLowerCase());
      return child ? [[name, decode(child, member, dialect)]] : [];
    });
    return Object.fromEntries(entries);
  }
  if (shape.kind === 'date') return new Date(node.text ?? '');
  return shape.kind === 'number' ? Number(node.text) : shape.kind === 'boolean' ? node.text === 'true' : node.text;
}

/** Turns `A.1.B=x` parameters back into the input that the SDK was given. */
export function readInput(parameters: URLSearchParams, schema: unknown, dialect: Dialect): Record<string, unknown> {
  const root: Node = { children: new Map() };
  for (const [key, text] of parameters) {
    let node = root;
    for (const part of key.toLowerCase().split('.')) {
      const child = node.children.get(part) ?? { children: new Map<string, Node>() };
      node.children.set(part, child);
      node = child;
    }
    node.text = text;
  }
  return decode(root, shapeOf(schema), dialect) as Record<string, unknown>;
}

const escape = (text: string): string => text.replace(/[<>&"'\r\n\t]/g, (character) => `&#${character.charCodeAt(0)};`);
const element = (name: string, content: string): string => `<${name}>${content}</${name}>`;

function encode(value: unknown, shape: Shape): string {
  if (shape.kind === 'list') {
    const item = shapeOf(shape.item);
    return (value as unknown[]).map((one) => element(item.traits?.xmlName ?? 'member', encode(one, item))).join('');
  }
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Uint8Array) return Buffer.from(value).toString('base64');
  if (typeof value !== 'object' || value === null) return escape(String(value));
  if (shape.kind !== 'object') {
    const entry = ([key, inner]: [string, unknown]): string =>
      element('entry', element('key', escape(key)) + element('value', encode(inner, shape)));
    return Object.entries(value).map(entry).join('');
  }
  return Object.entries(value)
    .map(([name, inner]) => {
      if (inner == null || !shape.members.has(name)) return '';
      const member = shapeOf(shape.members.get(name));
      return element(member.traits?.xmlName ?? name, encode(inner, member));
    })
    .join('');
}

export function writeOutput(action: string, output: object, schema: unknown, dialect: Dialect): string {
  const shape = shapeOf(schema);
  const content = shape.kind === 'object' ? encode(output, shape) : '';
  return element(`${action}Response`, dialect === 'ec2' ? content : element(`${action}Result`, content));
}

export function writeError(code: string, message: string, dialect: Dialect): string {
  const error = element('Error', element('Code', escape(code)) + element('Message', escape(message)));
  return dialect === 'ec2' ? element('Response', element('Errors', error)) : element('ErrorResponse', error);
}
