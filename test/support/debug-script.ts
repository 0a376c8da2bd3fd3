// A race and a mistake, for a process with NODE_DEBUG.
import { CreateRoleCommand, GetRoleCommand, IAMClient, PutRolePolicyCommand } from '@aws-sdk/client-iam';
import { getSettlePlugin } from 'aws-settle/plugin';
import { createSimulator } from 'aws-settle/testing';

const aws = createSimulator({ latencyMs: 0 });
const iam = new IAMClient(aws.clientConfig);
iam.middlewareStack.use(getSettlePlugin());
await iam.send(new CreateRoleCommand({ RoleName: 'app', AssumeRolePolicyDocument: '{}' }));
aws.inject({ effect: { code: 'NoSuchEntity', message: 'The role with name app cannot be found.' } });
await iam.send(new GetRoleCommand({ RoleName: 'app' }));
aws.inject({ effect: { code: 'MalformedPolicyDocument', message: 'A SECRET principal is required.' } });
await iam
  .send(new PutRolePolicyCommand({ RoleName: 'app', PolicyName: 'p', PolicyDocument: 'SECRET' }))
  .catch(() => {});
