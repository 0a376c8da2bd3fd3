import type { InputIssue } from '../core/errors.js';
import { quote } from '../util/text.js';

export interface Tag {
  Key?: string | undefined;
  Value?: string | undefined;
}

const MAX_TAGS = 50;
const MAX_LENGTH = { Key: 128, Value: 256 };
const PLACEHOLDER = /\$\{[^{}]*\}|\[object Object\]/;

/** The value of a tag, if it is there. AWS stores a tag without a value as an empty one. */
export function tagValue(tags: Tag[] | undefined, key: string | undefined): string | undefined {
  const tag = tags?.find(({ Key }) => Key === key);
  return tag && (tag.Value ?? '');
}

export const missingTags = <Wanted extends Tag>(wanted: Wanted[], actual: Tag[] | undefined): Wanted[] =>
  wanted.filter(({ Key, Value = '' }) => tagValue(actual, Key) !== Value);

/** What AWS would refuse in the tags of one resource, each given with its path, and what looks unfilled. */
export function tagIssues(tags: [Tag, string][], allowPlaceholders: boolean | undefined): InputIssue[] {
  const issues: InputIssue[] = [];
  const seen = new Set<string>();
  for (const [index, [tag, at]] of tags.entries()) {
    const report = (field: string, problem: string, fix: string): number =>
      issues.push({ path: at + field, problem, fix });
    const { Key = '' } = tag;
    if (index === MAX_TAGS) report('', `There are ${tags.length} tags.`, `Give a resource at most ${MAX_TAGS}.`);
    if (Key === '') report('.Key', 'The tag has no key.', 'Write tags as { Key, Value }.');
    else if (seen.has(Key)) report('.Key', `${quote(Key)} is a duplicate key.`, 'Keep one of the two.');
    seen.add(Key);
    if (/^aws:/i.test(Key)) report('.Key', `${quote(Key)} starts with "aws:", which is reserved.`, 'Rename it.');

    for (const field of ['Key', 'Value'] as const) {
      const text = tag[field] ?? '';
      const { length } = [...text];
      if (length > MAX_LENGTH[field]) {
        report(`.${field}`, `This has ${length} characters.`, `Shorten it to ${MAX_LENGTH[field]}.`);
      }
      const placeholder = !allowPlaceholders && PLACEHOLDER.exec(text);
      if (placeholder) {
        const problem = `${quote(placeholder[0])} looks like a placeholder that was not filled in.`;
        report(`.${field}`, problem, 'Fill it in, or set allowPlaceholders.');
      }
    }
  }
  return issues;
}
