// Creates a role and a Lambda function, updates the function twice, and invokes it. With the bare SDK every step after
// the first can fail: the role cannot be assumed yet, the function is pending, or an update is in progress.
import { CreateRoleCommand, IAMClient } from '@aws-sdk/client-iam';
import * as Lambda from '@aws-sdk/client-lambda';
import { getSettlePlugin } from 'aws-settle/plugin';
import { waitUntil } from 'aws-settle/wait';

/** `ZipFile` holds an `index.js` that exports `handler`. It gives the function's answer. */
export async function deployFunction(
  FunctionName: string,
  ZipFile: Uint8Array,
  iam = new IAMClient(),
  lambda = new Lambda.LambdaClient(),
): Promise<string | undefined> {
  const plugin = getSettlePlugin();
  iam.middlewareStack.use(plugin);
  lambda.middlewareStack.use(plugin);

  const Statement = [{ Effect: 'Allow', Principal: { Service: 'lambda.amazonaws.com' }, Action: 'sts:AssumeRole' }];
  const AssumeRolePolicyDocument = JSON.stringify({ Version: '2012-10-17', Statement });
  const { Role } = await iam.send(new CreateRoleCommand({ RoleName: FunctionName, AssumeRolePolicyDocument }));

  const settings = { Role: Role?.Arn, Runtime: 'nodejs22.x', Handler: 'index.handler' } as const;
  await lambda.send(new Lambda.CreateFunctionCommand({ FunctionName, ...settings, Code: { ZipFile } }));
  await lambda.send(new Lambda.UpdateFunctionConfigurationCommand({ FunctionName, MemorySize: 256 }));
  await lambda.send(new Lambda.UpdateFunctionCodeCommand({ FunctionName, ZipFile }));
  // While an update is in progress, Lambda runs the old code and reports no error, so no plugin could notice.
  await waitUntil(lambda, Lambda.waitUntilFunctionUpdatedV2, { FunctionName });

  const { Payload } = await lambda.send(new Lambda.InvokeCommand({ FunctionName }));
  return Payload?.transformToString();
}
