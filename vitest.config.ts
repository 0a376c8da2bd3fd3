import { defineConfig } from 'vitest/config';

const source = (path: string) => new URL(`src/${path}`, import.meta.url).pathname;
const project = (name: string, include: string, test: object) => ({
  extends: true,
  test: { name, include: [include], ...test },
});

export default defineConfig({
  resolve: {
    alias: [
      { find: /^aws-settle$/, replacement: source('index.ts') },
      { find: /^aws-settle\/(.*)/, replacement: source('$1/index.ts') },
    ],
  },
  test: {
    env: { AWS_EC2_METADATA_DISABLED: 'true', AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true' },
    coverage: { include: ['src/**'], reporter: ['text', 'html', 'json'], reportsDirectory: '.cache/coverage' },
    projects: [
      project('unit', 'test/!(moto|package)/*.test.ts', {
        testTimeout: 120_000,
        isolate: false,
        maxWorkers: 2,
      }),
      project('moto', 'test/moto/*.test.ts', { testTimeout: 120_000, hookTimeout: 120_000 }),
      project('package', 'test/package/*.test.ts', { testTimeout: 600_000, hookTimeout: 600_000 }),
    ],
  },
});
