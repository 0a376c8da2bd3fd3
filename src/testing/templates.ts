import type * as EC2 from '@aws-sdk/client-ec2';
import { list } from './listing.js';
import { type Actions, AwsError, checkToken, type TemplateRecord, type World } from './world.js';

export function findTemplate(
  world: World,
  { LaunchTemplateId: id, LaunchTemplateName: name }: EC2.LaunchTemplateSpecification,
): TemplateRecord {
  const template = [...world.templates].find((one) =>
    id ? one.LaunchTemplateId === id : one.LaunchTemplateName === name,
  );
  if (template) return template;
  const [code, which] = id
    ? ['InvalidLaunchTemplateId.NotFound', `ID ${id}`]
    : ['InvalidLaunchTemplateName.NotFoundException', `name ${name}`];
  throw new AwsError(code, `The specified launch template, with template ${which}, does not exist.`);
}

export function findVersion(
  world: World,
  reference: EC2.LaunchTemplateSpecification,
): { number: number; data: EC2.RequestLaunchTemplateData } {
  const { LaunchTemplateId, versions } = findTemplate(world, reference);
  const { Version = '$Default' } = reference;
  const number = Version === '$Default' ? 1 : Version === '$Latest' ? versions.length : Number(Version);
  const data = versions[number - 1];
  if (data) return { number, data };
  const message = `Could not find the specified version ${Version} for the launch template with ID ${LaunchTemplateId}.`;
  throw new AwsError('InvalidLaunchTemplateId.VersionNotFound', message);
}

export const templateActions: Actions = {
  CreateLaunchTemplate(world, input: EC2.CreateLaunchTemplateRequest) {
    const { LaunchTemplateName, LaunchTemplateData = {} } = input;
    checkToken(input.ClientToken, 128);
    const create = (): object => {
      if ([...world.templates].some((one) => one.LaunchTemplateName === LaunchTemplateName)) {
        throw new AwsError('InvalidLaunchTemplateName.AlreadyExistsException', 'Launch template name already in use.');
      }
      const names = { LaunchTemplateId: world.newId('lt'), LaunchTemplateName };
      world.templates.add({ ...names, versions: [LaunchTemplateData] });
      return { LaunchTemplate: { ...names, DefaultVersionNumber: 1, LatestVersionNumber: 1 } };
    };
    return world.once('CreateLaunchTemplate', input, () => {}, create);
  },
  CreateLaunchTemplateVersion(world, input: EC2.CreateLaunchTemplateVersionRequest) {
    checkToken(input.ClientToken, 128);
    const create = (): object => {
      const source = input.SourceVersion ? findVersion(world, { ...input, Version: input.SourceVersion }).data : {};
      const { versions, ...names } = findTemplate(world, input);
      const LaunchTemplateData = { ...source, ...input.LaunchTemplateData };
      return {
        LaunchTemplateVersion: { ...names, LaunchTemplateData, VersionNumber: versions.push(LaunchTemplateData) },
      };
    };
    return world.once('CreateLaunchTemplateVersion', input, () => {}, create);
  },
  DeleteLaunchTemplate(world, input: EC2.DeleteLaunchTemplateRequest) {
    world.templates.delete(findTemplate(world, input));
  },
  DescribeLaunchTemplates(world, input: EC2.DescribeLaunchTemplatesRequest) {
    const asked = [
      ...(input.LaunchTemplateIds ?? []).map((LaunchTemplateId) => findTemplate(world, { LaunchTemplateId })),
      ...(input.LaunchTemplateNames ?? []).map((LaunchTemplateName) => findTemplate(world, { LaunchTemplateName })),
    ];
    const templates = (asked.length > 0 ? asked : [...world.templates]).map((template) => ({
      ...template,
      DefaultVersionNumber: 1,
      LatestVersionNumber: template.versions.length,
    }));
    return list(world, 'LaunchTemplates', templates, input, {
      'launch-template-name': (one) => one.LaunchTemplateName,
    });
  },
  DescribeLaunchTemplateVersions(world, input: EC2.DescribeLaunchTemplateVersionsRequest) {
    const template = findTemplate(world, input);
    const versions = input.Versions ?? template.versions.map((_, i) => String(i + 1));
    const found = versions
      .map((Version) => findVersion(world, { ...input, Version }))
      .map(({ number, data }) => ({ ...template, VersionNumber: number, LaunchTemplateData: data }));
    return list(world, 'LaunchTemplateVersions', found, input);
  },
};
