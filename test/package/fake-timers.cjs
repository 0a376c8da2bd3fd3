// A user's test of a mistyped profile, whose clock leaves no time to read a file: node fake-timers.cjs import|require
const { mock } = process.getBuiltinModule('node:test');
const load = process.argv[2] === 'import' ? (name) => import(name) : module.require.bind(module);

async function main() {
  const [{ EC2Client }, { IAMClient }] = [await load('@aws-sdk/client-ec2'), await load('@aws-sdk/client-iam')];
  const [{ runInstances }, { createSimulator }] = [await load('aws-settle/ec2'), await load('aws-settle/testing')];
  mock.timers.enable({ apis: ['setTimeout', 'Date'] });
  const { clientConfig } = createSimulator();
  const input = { ImageId: 'ami-12345678', MinCount: 1, MaxCount: 1, IamInstanceProfile: { Name: 'wbe' } };
  let error;
  runInstances(new EC2Client(clientConfig), input, { iam: new IAMClient(clientConfig) }).catch(
    (thrown) => (error = thrown),
  );
  while (!error) {
    await new Promise(setImmediate);
    mock.timers.tick(100);
  }
  console.log(JSON.stringify({ reason: error.reason, inTime: Date.now() < 20_000 }));
}
main();
