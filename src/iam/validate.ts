import { type InputIssue, issue } from '../core/errors.js';
import { quote } from '../util/text.js';
import { nameOf } from './profile.js';

export function nameIssues(name: string, path: string): InputIssue[] {
  if (/^[\w+=,.@-]{1,128}$/.test(name)) return [];
  const fix = name.startsWith('arn:')
    ? 'Give an ARN as Arn.'
    : name.includes('/')
      ? `Leave out the path: ${quote(nameOf(name))}.`
      : 'A name has up to 128 letters, digits and _+=,.@- and no spaces.';
  return issue(path, `${quote(name)} is not the name of an instance profile.`, fix);
}

/** `partition` is the client's, where that is known. */
export function arnIssues(arn: string, path: string, partition?: string): InputIssue[] {
  const wrong = (problem: string, fix: string): InputIssue[] => issue(path, `${quote(arn)} ${problem}`, fix);
  const [, given, type] = /^arn:([\w-]+):iam::[\w-]+:([\w-]+)\/(?:\S*\/)?[\w+=,.@-]+$/.exec(arn) ?? [];
  if (type === 'role') return wrong("is a role's ARN.", 'Give the ARN of the instance profile that holds the role.');
  if (type !== 'instance-profile') {
    const form = `arn:${partition ?? 'aws'}:iam::ACCOUNT:instance-profile/NAME`;
    return wrong('is not the ARN of an instance profile.', `Write ${form}, or give only the name, as Name.`);
  }
  if (partition === undefined || given === partition) return [];
  const right = quote(arn.replace(/^arn:[\w-]+/, `arn:${partition}`));
  return wrong(`is in partition ${given}, but the client's region is in ${partition}.`, `Write ${right}.`);
}
