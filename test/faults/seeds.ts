// The fault property runs on these seeds. `npm run soak` sets them.
import fc from 'fast-check';

const { SOAK_COUNT, SOAK_FIRST } = process.env;
export const [first, count] = [Number(SOAK_FIRST ?? 0), Number(SOAK_COUNT ?? 100)];

export const upTo = (max: number) => fc.noBias(fc.nat(max));

/** Checks a property on a share of the seeds. */
export const holds = <T>(property: fc.IAsyncProperty<T>, share = 1) =>
  fc.assert(property, { seed: first, numRuns: Math.ceil(count * share), unbiased: true, endOnFailure: true });

/** The options of a test that runs on these seeds. Its time grows with their number. */
export const ON_SEEDS = { timeout: 120_000 + 200 * count };
