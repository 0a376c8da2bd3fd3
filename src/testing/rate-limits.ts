import { checkAction, type Service } from './services.js';
import type { SimulatorOptions } from './types.js';

/** Gives a function that spends a token for a request, and says whether there was one. */
export function createLimiter(
  limits: Required<SimulatorOptions>['rateLimits'],
): (service: Service, action: string) => boolean {
  const longestFirst = Object.entries(limits).sort(([a], [b]) => b.length - a.length);
  for (const [name, limit] of longestFirst) {
    if (name !== 'RunInstances') checkAction(name, true);
    if (!(limit?.burst >= 0 && limit.perSecond >= 0))
      throw new TypeError(`The limit for ${name} needs burst and perSecond.`);
  }
  const buckets = new Map<string, { tokens: number; countedAt: number }>();

  return (service, action) => {
    const found = longestFirst.find(([name]) =>
      name.endsWith('*') ? action.startsWith(name.slice(0, -1)) : name === action,
    );
    if (!found) return true;
    const [key, { burst, perSecond }] = [`${service.name} ${found[0]}`, found[1]];
    const { tokens: before, countedAt } = buckets.get(key) ?? { tokens: burst, countedAt: Date.now() };
    const tokens = Math.min(burst, before + (Math.max(0, Date.now() - countedAt) / 1000) * perSecond);
    buckets.set(key, { tokens: tokens >= 1 ? tokens - 1 : tokens, countedAt: Date.now() });
    return tokens >= 1;
  };
}
