import { listOf, quote } from '../util/text.js';
import { nameOf } from './profile.js';

interface TemplateReference {
  LaunchTemplateId?: string | undefined;
  LaunchTemplateName?: string | undefined;
  Version?: string | undefined;
}

interface TemplateHolder {
  LaunchTemplateSpecification?: TemplateReference | undefined;
}

interface ProfileHolder {
  IamInstanceProfile?: { Name?: string | undefined; Arn?: string | undefined } | undefined;
}

/** The fields through which a request names a profile, directly or not. */
export interface ProfileCarrier extends ProfileHolder {
  LaunchTemplate?: TemplateReference | undefined;
  LaunchTemplateConfigs?: (TemplateHolder & { Overrides?: object[] | undefined })[] | undefined;
  MixedInstancesPolicy?:
    { LaunchTemplate?: (TemplateHolder & { Overrides?: TemplateHolder[] | undefined }) | undefined } | undefined;
}

export const describeTemplate = ({ LaunchTemplateId, LaunchTemplateName, Version }: TemplateReference): string =>
  `launch template ${quote(LaunchTemplateName ?? LaunchTemplateId)}, version ${Version ?? '$Default'}`;

const profileIn = ({ IamInstanceProfile: given }: ProfileHolder): string | undefined => given?.Name || given?.Arn;

/** The overrides of a fleet that name the refused profile, or any profile if AWS did not say which it refused. */
const overridesNaming = ({ LaunchTemplateConfigs = [] }: ProfileCarrier, refused: string): string[] =>
  LaunchTemplateConfigs.flatMap(({ Overrides = [] }, i) =>
    Overrides.flatMap((override, j) => {
      const profile = profileIn(override);
      return profile && (!refused || nameOf(profile) === nameOf(refused))
        ? `LaunchTemplateConfigs[${i}].Overrides[${j}]`
        : [];
    }),
  );

/** The profile that a request names itself, or else where its `refused` profile comes from, in words. */
export function profileSource(input: ProfileCarrier, refused = ''): { profile?: string; origin?: string } {
  const profile = profileIn(input);
  if (profile) return { profile };
  const overrides = listOf(overridesNaming(input, refused));
  if (overrides && refused) return { origin: overrides };
  const mixed = input.MixedInstancesPolicy?.LaunchTemplate;
  const holders = [mixed, ...(mixed?.Overrides ?? []), ...(input.LaunchTemplateConfigs ?? [])];
  const templates = holders.map((holder) => holder?.LaunchTemplateSpecification);
  const origins = [overrides, ...[input.LaunchTemplate, ...templates].map((one) => one && describeTemplate(one))];
  return { origin: [...new Set(origins.filter(Boolean))].join(' or ') || undefined };
}
