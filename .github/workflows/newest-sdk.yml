# The library reads a few of the SDK's internals, and the lock file would hide a release that changes them.
name: Newest SDK

on:
  schedule:
    - cron: '17 5 * * 1'
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      AWS_EC2_METADATA_DISABLED: 'true'
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: '24'
      - name: Install the newest clients, with the newest of their dependencies
        run: |
          rm package-lock.json
          node -p "Object.keys(require('./package.json').devDependencies).filter((name) => /^@(aws-sdk|smithy)\//.test(name)).join('@latest ') + '@latest'" |
            xargs npm install --save-dev
      - run: npm run typecheck
      - run: npm test
      - run: npm run bench -- --full
