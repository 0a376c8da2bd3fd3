/** A filter value that matches only this text. In EC2's filters, a backslash escapes, and `*` and `?` are wildcards. */
export const literal = (text: string): string => text.replace(/[\\*?]/g, '\\$&');
