import { createHash } from 'node:crypto';

/** Stands in for Math.random, which is where the jitter of the library and of the SDK comes from. */
export function seededRandom(seed: number) {
  let state = createHash('sha256').update(String(seed)).digest().readUInt32LE();
  return () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}
