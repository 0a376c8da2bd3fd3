import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { expect, test } from 'vitest';

const pages = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync('docs')
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const read = (page: string) => readFileSync(page, 'utf8');

/** What a snippet may use without declaring it. */
const GIVEN = `
  declare const ec2: import('@aws-sdk/client-ec2').EC2Client;
  declare const iam: import('@aws-sdk/client-iam').IAMClient;
  declare const autoScaling: import('@aws-sdk/client-auto-scaling').AutoScalingClient;
  declare const lambda: import('@aws-sdk/client-lambda').LambdaClient;
  declare const balancer: import('@aws-sdk/client-elastic-load-balancing-v2').ElasticLoadBalancingV2Client;
  declare const ssm: import('@aws-sdk/client-ssm').SSMClient;
  declare const FunctionName: string, Role: string, InstanceId: string, GroupId: string, ZipFile: Uint8Array;
  declare const input: import('@aws-sdk/client-ec2').RunInstancesCommandInput;`;

test('the code in the docs passes the type checker', () => {
  const folder = '.cache/snippets';
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  for (const page of pages) {
    for (const [i, [, code]] of [...read(page).matchAll(/^```[jt]s\n([^]*?)^```/gm)].entries()) {
      writeFileSync(join(folder, `${basename(page, '.md')}-${i}.ts`), code);
    }
  }
  expect(readdirSync(folder)).toContain('README-1.ts');
  writeFileSync(join(folder, 'given.d.ts'), GIVEN);
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ extends: '../../tsconfig.json', include: ['*.ts'] }));
  expect(spawnSync('npx', ['tsc', '-p', folder], { encoding: 'utf8' })).toMatchObject({ stdout: '', status: 0 });
});

test.each(pages)('the links in %s lead somewhere, and the README leads to it', (page) => {
  for (const [, path, anchor] of read(page).matchAll(/\]\(([^)#]*)#?([^)]*)\)/g)) {
    const target = path ? join(dirname(page), path) : page;
    expect(existsSync(target), target).toBe(true);
    const headings = anchor ? read(target).match(/(?<=^#+ ).*/gm) : [];
    if (anchor)
      expect(
        headings?.map((text) =>
          text
            .toLowerCase()
            .replace(/[^\w -]/g, '')
            .replaceAll(' ', '-'),
        ),
      ).toContain(anchor);
  }
  if (page !== 'README.md') expect(read('README.md')).toContain(`(${page})`);
});
