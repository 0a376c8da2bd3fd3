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
  const { LaunchTemplateId, versions, defaultVersion } = findTemplate(world, reference);
  const { Version = '$Default' } = reference;
  const number = Version === '$Default' ? defaultVersion : Version === '$Latest' ? versions.length : Number(Version);
  const data = versions[number - 1];
  if (data) return { number, data };
  const message = `Could not find the specified version ${Version} for the launch template with ID ${LaunchTemplateId}.`;
  throw new AwsError('InvalidLaunchTemplateId.VersionNotFound', message);
}

const view = ({ versions, defaultVersion, ...names }: TemplateRecord): EC2.LaunchTemplate => ({
  ...names,
  DefaultVersionNumber: defaultVersion,
  LatestVersionNumber: versions.length,
});

/** A new version takes over all of its source but the snapshots. */
const inherited = (source: EC2.RequestLaunchTemplateData): EC2.RequestLaunchTemplateData => ({
  ...source,
  BlockDeviceMappings: source.BlockDeviceMappings?.map((device) => ({
    ...device,
    Ebs: device.Ebs && { ...device.Ebs, SnapshotId: undefined },
  })),
});

export const templateActions: Actions = {
  CreateLaunchTemplate(world, input: EC2.CreateLaunchTemplateRequest) {
    const { LaunchTemplateName, LaunchTemplateData = {} } = input;
    checkToken(input.ClientToken, 128);
    const create = (): object => {
      if ([...world.templates].some((one) => one.LaunchTemplateName === LaunchTemplateName)) {
        throw new AwsError('InvalidLaunchTemplateName.AlreadyExistsException', 'Launch template name already in use.');
      }
      const template = {
        LaunchTemplateId: world.newId('lt'),
        LaunchTemplateName,
        versions: [LaunchTemplateData],
        defaultVersion: 1,
      };
      world.templates.add(template);
      return { LaunchTemplate: view(template) };
    };
    return world.once('CreateLaunchTemplate', input, () => {}, create);
  },
  CreateLaunchTemplateVersion(world, input: EC2.CreateLaunchTemplateVersionRequest) {
    checkToken(input.ClientToken, 128);
    const create = (): object => {
      const source = input.SourceVersion ? findVersion(world, { ...input, Version: input.SourceVersion }).data : {};
      const { versions, ...names } = findTemplate(world, input);
      const LaunchTemplateData = { ...inherited(source), ...input.LaunchTemplateData };
      return {
        LaunchTemplateVersion: { ...names, LaunchTemplateData, VersionNumber: versions.push(LaunchTemplateData) },
      };
    };
    return world.once('CreateLaunchTemplateVersion', input, () => {}, create);
  },
  ModifyLaunchTemplate(world, input: EC2.ModifyLaunchTemplateRequest) {
    const template = findTemplate(world, input);
    template.defaultVersion = findVersion(world, { ...input, Version: input.DefaultVersion }).number;
    return { LaunchTemplate: view(template) };
  },
  DeleteLaunchTemplate(world, input: EC2.DeleteLaunchTemplateRequest) {
    world.templates.delete(findTemplate(world, input));
  },
  DescribeLaunchTemplates(world, input: EC2.DescribeLaunchTemplatesRequest) {
    const asked = [
      ...(input.LaunchTemplateIds ?? []).map((LaunchTemplateId) => findTemplate(world, { LaunchTemplateId })),
      ...(input.LaunchTemplateNames ?? []).map((LaunchTemplateName) => findTemplate(world, { LaunchTemplateName })),
    ];
    const templates = (asked.length > 0 ? asked : [...world.templates]).map(view);
    return list(world, 'LaunchTemplates', templates, input, {
      'launch-template-name': (one) => one.LaunchTemplateName,
    });
  },
  DescribeLaunchTemplateVersions(world, input: EC2.DescribeLaunchTemplateVersionsRequest) {
    const template = findTemplate(world, input);
    const versions = input.Versions ?? template.versions.map((_, i) => String(i + 1));
    const found = versions
      .map((Version) => findVersion(world, { ...input, Version }))
      .map(({ number, data }) => ({
        ...template,
        VersionNumber: number,
        DefaultVersion: number === template.defaultVersion,
        LaunchTemplateData: data,
      }));
    return list(world, 'LaunchTemplateVersions', found, input);
  },
};
