import { defineConfig, globalIgnores } from 'eslint/config';
import tseslint from 'typescript-eslint';

/** Imports go one way, types included: a folder may import only those before it. See docs/architecture.md. */
const LAYERS = ['rules', 'util', 'sdk', 'pacing', 'core', 'input', 'wait', 'iam'];
const TOPS = ['ec2', 'auto-scaling', 'plugin', 'testing'];
const CLIENTS = { ec2: 'ec2', 'auto-scaling': 'auto-scaling' };

function layer(name) {
  const allowed =
    name === 'testing' ? ['sdk'] : LAYERS.slice(0, LAYERS.includes(name) ? LAYERS.indexOf(name) : undefined);
  const folders = [...LAYERS, ...TOPS].filter((other) => other !== name && !allowed.includes(other));
  const patterns = [{ regex: `^(\\.\\./)+(${folders.join('|')})/` }];
  // An entry point loads no client that it does not need. The simulator shares only the schema reader.
  if (name === 'testing') patterns.push({ regex: '/sdk/(?!schema)' });
  else patterns.push({ regex: `^@aws-sdk/(?!client-${CLIENTS[name]}$)`, allowTypeImports: true });
  return { files: [`src/${name}/**`], rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] } };
}

export default defineConfig(
  globalIgnores(['dist', 'docs/api', '.cache']),
  tseslint.configs.recommended,
  {
    files: ['src/**/*.ts', 'examples/**/*.ts'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      // AWS's errors and a signal's reason are passed on as they came, whatever their type.
      '@typescript-eslint/prefer-promise-reject-errors': 'off',
    },
  },
  { files: ['src/index.ts'], rules: { 'no-restricted-imports': ['error', { patterns: ['./testing/*'] }] } },
  ...[...LAYERS, ...TOPS].map(layer),
);
