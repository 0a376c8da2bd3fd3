import { quote } from '../util/text.js';

interface TemplateReference {
  LaunchTemplateId?: string | undefined;
  LaunchTemplateName?: string | undefined;
  Version?: string | undefined;
}

interface TemplateHolder {
  LaunchTemplateSpecification?: TemplateReference | undefined;
}

/** The fields through which a request names a profile, directly or not. */
export interface ProfileCarrier {
  IamInstanceProfile?: { Name?: string | undefined; Arn?: string | undefined } | undefined;
  LaunchTemplate?: TemplateReference | undefined;
  LaunchTemplateConfigs?: TemplateHolder[] | undefined;
  MixedInstancesPolicy?:
    { LaunchTemplate?: (TemplateHolder & { Overrides?: TemplateHolder[] | undefined }) | undefined } | undefined;
}

export const describeTemplate = ({ LaunchTemplateId, LaunchTemplateName, Version }: TemplateReference): string =>
  `launch template ${quote(LaunchTemplateName ?? LaunchTemplateId)}, version ${Version ?? '$Default'}`;

/** The profile that a request names itself, or else where its profile comes from, in words. */
export function profileSource(input: ProfileCarrier): { profile?: string; origin?: string } {
  const profile = input.IamInstanceProfile?.Name || input.IamInstanceProfile?.Arn;
  if (profile) return { profile };
  const mixed = input.MixedInstancesPolicy?.LaunchTemplate;
  const holders = [mixed, ...(mixed?.Overrides ?? []), ...(input.LaunchTemplateConfigs ?? [])];
  const templates = holders.map((holder) => holder?.LaunchTemplateSpecification);
  const origins = [input.LaunchTemplate, ...templates].flatMap((one) => (one ? describeTemplate(one) : []));
  return origins.length > 0 ? { origin: [...new Set(origins)].join(' or ') } : {};
}
