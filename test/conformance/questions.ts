// What no source settles. The library is written to be right whatever the answers are.
import { type Account, outcomeOf } from './account.js';
import { badTemplate, shared } from './table.js';

/** Whether a launch with other input is refused under a token that `first` has used. */
async function binds(aws: Account, first: object) {
  const ClientToken = aws.name();
  const before = await outcomeOf(aws.launch({ ...first, ClientToken }));
  if (before === 'ok') return 'not measured: the first request launched';
  const after = await outcomeOf(aws.launch({ ClientToken }));
  return { ok: 'no', IdempotentParameterMismatch: 'yes' }[after] ?? `not measured: ${after}`;
}

const DEFAULTS = {
  DesiredCapacityType: 'units',
  DefaultCooldown: 300,
  DefaultInstanceWarmup: -1,
  HealthCheckType: 'EC2',
  HealthCheckGracePeriod: 0,
  TerminationPolicies: ['Default'],
  CapacityRebalance: false,
  MaxInstanceLifetime: 0,
};

export const QUESTIONS: Record<string, (aws: Account) => Promise<string>> = {
  'How long does a new profile take to reach EC2?': async (aws) =>
    `${Math.round((await shared(aws)).profileMs / 1000)} s`,
  'Does a refusal bind its token?': (aws) => binds(aws, { IamInstanceProfile: { Name: aws.name() } }),
  'Does a dry run bind its token?': (aws) => binds(aws, { DryRun: true, Monitoring: { Enabled: true } }),
  async 'Is an empty fleet replayed?'(aws) {
    const [template, token] = [await badTemplate(aws), aws.name()];
    const [first, second] = [await aws.fleet(template, token), await aws.fleet(template, token)];
    if (first.ids.length > 0) return 'not measured: the fleet was not empty';
    return first.FleetId === second.FleetId ? 'yes' : 'no, it is run anew';
  },
  async "How does Describe echo a group's defaults?"(aws) {
    const group = await aws.group(DEFAULTS);
    const changed = Object.entries(DEFAULTS)
      .filter(([name, value]) => JSON.stringify(group[name]) !== JSON.stringify(value))
      .map(
        ([name]) => `${name} ${group[name] === undefined ? 'is left out' : `becomes ${JSON.stringify(group[name])}`}`,
      );
    return changed.join('; ') || 'all as given';
  },
};
