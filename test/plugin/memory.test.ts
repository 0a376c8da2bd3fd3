// Which calls are noted, and what is kept of them.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { describe, expect, test } from 'vitest';
import { Memory } from '../../src/plugin/memory.js';
import { leavesOf } from '../../src/plugin/names.js';
import { effectsOf } from '../../src/plugin/effects.js';
import { isWrite } from '../../src/rules/naming.js';
import { useVirtualTime } from '../support/world.js';

useVirtualTime();

describe('the memory', () => {
  const place = { service: 'Widgets', region: 'r', account: undefined, accessKeyId: 'A' };

  test('keeps a new role through 25,000 writes of a data call that it does not know for one, and stays bounded', () => {
    const memory = new Memory();
    memory.note('CreateRole', { ...place, service: 'IAM' }, { RoleName: 'app' }, {});
    for (let i = 0; i < 25_000; i++) memory.note('PutReading', place, { ReadingId: `r-${i}` }, {});
    const kept = (name: string) => memory.find(name, place, () => true) !== undefined;
    expect({ role: kept('app'), first: kept('r-0'), last: kept('r-24999') }).toEqual({
      role: true,
      first: false,
      last: true,
    });
  });

  test('forgets the writes of the largest operation, and keeps another under the same name', () => {
    const memory = new Memory();
    memory.note('UpdateWidget', place, { name: 'w-0' }, {});
    memory.note('CreateWidget', place, { name: 'w-0' }, {});
    memory.note('CreateGadget', place, { name: 'g' }, {});
    for (let i = 1; i < 6000; i++) memory.note('CreateWidget', place, { name: `w-${i}` }, {});
    expect(memory.find('w-0', place, () => true)?.write.operation).toBe('UpdateWidget');
  });

  test('reads only so much of a huge input, or of a list that holds itself', () => {
    const loop: unknown[] = ['a'];
    loop.push(loop);
    expect(leavesOf({ loop })).toHaveLength(1);
    expect(leavesOf({ ids: Array(300_000).fill('a') }).length).toBeLessThan(200_000);
  });

  test('keeps the newest waits in vain', () => {
    const memory = new Memory();
    for (let i = 0; i < 1000; i++) memory.noteWaitInVain(String(i), { serial: i, endedAt: 0, ms: 0, operations: [] });
    expect([memory.waitInVain('0'), memory.waitInVain('999')?.serial]).toEqual([undefined, 999]);
  });

  test('keeps one note for a write that is repeated', () => {
    const memory = new Memory();
    for (let i = 0; i < 100; i++) memory.note('UpdateWidget', place, { name: 'w' }, {});
    expect(memory.writes(place, () => true)).toHaveLength(1);
  });

  test.each([
    'PutItem',
    'BatchWriteItem',
    'PutObject',
    'DeleteObjects',
    'SendMessageBatch',
    'PutLogEvents',
    'Invoke',
    'Publish',
    'CreateTags',
    'AssumeRole',
    'PublishBatch',
    'ChangeMessageVisibilityBatch',
    'AddTagsToResource',
    'AdminGetUser',
    'DecodeAuthorizationMessage',
  ])('takes no note of %s', (operation) => expect(isWrite(operation)).toBe(false));

  test.each([
    'CreateAccessEntry',
    'CreateNetworkAclEntry',
    'CreateOpsItem',
    'CreateAssociationBatch',
    'UpdateProjectVisibility',
    'RestoreFromSnapshot',
    'RemoveFromGlobalCluster',
    'Subscribe',
  ])('takes note of %s', (operation) => expect(isWrite(operation)).toBe(true));

  test('knows that RestoreFromClusterSnapshot makes a cluster', () => {
    const { made } = effectsOf(
      'Redshift',
      'RestoreFromClusterSnapshot',
      { ClusterIdentifier: 'copy', SnapshotIdentifier: 'nightly' },
      {},
    );
    expect(made).toEqual([{ names: ['copy'], kinds: [['cluster']] }]);
  });

  test('does not keep alive the reply that a name was cut from', () => {
    setFlagsFromString('--expose-gc');
    const heapBytes = () => (runInNewContext('gc')(), process.memoryUsage().heapUsed);
    const [memory, before] = [new Memory(), heapBytes()];
    for (let i = 10; i < 60; i++) {
      const reply = `${i}-a-long-widget-name${'x'.repeat(1_000_000)}`;
      memory.note('CreateWidget', place, {}, { WidgetId: reply.slice(0, 21) });
    }
    expect(heapBytes() - before).toBeLessThan(20_000_000);
    expect(memory.find('10-a-long-widget-name', place, () => true)).toBeDefined();
  });

  test.each([
    ['CreateAccessKey', { UserName: 'u' }, { AccessKey: { AccessKeyId: 'AKIA', SecretAccessKey: 'SECRET' } }],
    [
      'CreateFunction',
      { FunctionName: 'f', Environment: { Variables: { FunctionName: 'SECRET', Name: 'SECRET' } } },
      { Environment: { Variables: { Name: 'SECRET' } } },
    ],
    ['CreateSecret', { Name: 's', SecretString: 'SECRET', ClientRequestToken: 'SECRET' }, {}],
    ['PutParameter', { Name: 'p', Value: 'arn:SECRET' }, {}],
    ['CreatePartition', { TableName: 't', PartitionInput: { Values: ['SECRET'] }, Description: 'SECRET' }, {}],
    ['CreateKeyPair', { KeyName: 'k' }, { KeyMaterial: 'SECRET' }],
    ['CreateUpload', { name: 'u' }, { upload: { url: 'https://a/b?signature=SECRET' } }],
    ['UpdateLink', { linkId: 'l', ExternalId: 'SECRET', Url: 'https://me:SECRET@a' }, {}],
  ])('gets no secret from %s', (operation, input, output) => {
    const effects = JSON.stringify(effectsOf('Widgets', operation, input, output));
    expect(effects).toContain('"names":["');
    expect(effects).not.toContain('SECRET');
  });
});
