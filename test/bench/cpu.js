// Real CPU time for a call that is answered at once, printed as JSON. It measures the build: tsx adds work to every closure.
import { DynamoDBClient, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { CreateVolumeCommand, DescribeVolumesCommand, EC2Client, RunInstancesCommand } from '@aws-sdk/client-ec2';
import { GetFunctionCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { getSettlePlugin, runInstances } from 'aws-settle';
import { createSimulator } from 'aws-settle/testing';

const ROUNDS = Number(process.argv[2]);

/** In short alternating rounds, as the median round after the compiler has warmed up. */
async function compare(...calls) {
  const rounds = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    for (const i of round % 2 ? [0, 1] : [1, 0]) {
      const before = process.cpuUsage();
      for (let n = 0; n < 25; n++) await calls[i]();
      const { user, system } = process.cpuUsage(before);
      rounds[i].push((user + system) / 25_000);
    }
  }
  const [bare, ours] = rounds.map((times) => times.slice(ROUNDS / 3).sort((a, b) => a - b)[ROUNDS / 3]);
  return { bare, ours };
}

function client(Client, answer) {
  const handle = async () => ({ response: { statusCode: 200, headers: {}, body: Buffer.from(answer()) } });
  return new Client({ ...createSimulator().clientConfig, requestHandler: { handle } });
}

function withAndWithoutPlugin(Client, command, answer) {
  const clients = [client(Client, answer), client(Client, answer)];
  clients[1].middlewareStack.use(getSettlePlugin());
  return compare(...clients.map((one) => () => one.send(command())));
}

let id = 0;
const ec2 = client(
  EC2Client,
  () =>
    '<RunInstancesResponse><instancesSet><item><instanceId>i-1</instanceId></item></instancesSet></RunInstancesResponse>',
);
const TagSpecifications = [
  { ResourceType: 'instance', Tags: ['Name', 'Team', 'Stage'].map((Key) => ({ Key, Value: 'web' })) },
];
const input = { ImageId: 'ami-1', MinCount: 1, MaxCount: 1, IamInstanceProfile: { Name: 'web' }, TagSpecifications };

const figures = {
  'the plugin on GetFunction': await withAndWithoutPlugin(
    LambdaClient,
    () => new GetFunctionCommand({ FunctionName: 'f' }),
    () => '{"Configuration":{"FunctionName":"f"}}',
  ),
  'the plugin on DescribeVolumes': await withAndWithoutPlugin(
    EC2Client,
    () => new DescribeVolumesCommand({ VolumeIds: ['vol-1'] }),
    () =>
      '<DescribeVolumesResponse><volumeSet><item><volumeId>vol-1</volumeId></item></volumeSet></DescribeVolumesResponse>',
  ),
  'the plugin on PutItem, a data call': await withAndWithoutPlugin(
    DynamoDBClient,
    () => new PutItemCommand({ TableName: 'jobs', Item: { id: { S: `job-${id++}` }, state: { S: 'new' } } }),
    () => '{}',
  ),
  'the plugin on CreateVolume, which it takes note of': await withAndWithoutPlugin(
    EC2Client,
    () => new CreateVolumeCommand({ Size: 1 }),
    () => `<CreateVolumeResponse><volumeId>vol-${id++}</volumeId></CreateVolumeResponse>`,
  ),
  '`runInstances`': await compare(
    () => ec2.send(new RunInstancesCommand(input)),
    () => runInstances(ec2, input),
  ),
};
console.log(JSON.stringify(figures));
