import {
  CreateLaunchTemplateCommand,
  type CreateLaunchTemplateCommandInput,
  type CreateLaunchTemplateCommandOutput,
  CreateLaunchTemplateRequest$,
  type EC2Client,
} from '@aws-sdk/client-ec2';
import { withClient } from '../core/call.js';
import { create } from '../core/create.js';
import type { SettleOptions } from '../core/options.js';
import { sendPaced } from '../core/retry.js';
import { isRepeatable, tokenFor } from '../core/token.js';
import { diagnoseProfile } from '../iam/diagnosis.js';
import { launchIssues, readRequest, specificationIssues, tokenIssues } from './launch/validate.js';
import { withoutTags } from './tagging/plan.js';

const operation = 'CreateLaunchTemplate';

/** The API reference gives this call a longer limit than a launch. */
const LONGEST_TOKEN = 128;

/**
 * CreateLaunchTemplate, validated first and retried under one token. EC2 stores a template almost unchecked, so
 * without this a misshapen profile shows only much later, as instances without one.
 */
export function createLaunchTemplate(
  ec2: EC2Client,
  input: CreateLaunchTemplateCommandInput,
  options: SettleOptions = {},
): Promise<CreateLaunchTemplateCommandOutput> {
  return withClient('create', 'EC2', ec2, options, async (call) => {
    const checked = await readRequest(call, ec2, CreateLaunchTemplateRequest$, input, (template, surroundings) => [
      ...launchIssues(template.LaunchTemplateData ?? {}, 'LaunchTemplateData.', surroundings),
      ...specificationIssues(template.TagSpecifications, 'TagSpecifications', surroundings.allowPlaceholders),
      ...tokenIssues(template.ClientToken, LONGEST_TOKEN),
    ]);
    const clientToken = tokenFor(operation, checked.ClientToken, call.options.idempotencyKey);
    const data = checked.LaunchTemplateData && withoutTags(checked.LaunchTemplateData);
    const request = { ...withoutTags(checked), LaunchTemplateData: data, ClientToken: clientToken };

    const { output } = await create(call, {
      operation,
      first: { clientToken },
      repeatable: isRepeatable(call, checked),
      diagnosis: diagnoseProfile(call, operation, data ?? {}),
      send: (_attempt, _mayExist, hold) =>
        sendPaced(call, ec2, operation, new CreateLaunchTemplateCommand(request), hold),
    });
    return output;
  });
}
