// Each policy in the manual allows just the requests that its example sends, and what AWS checks inside those.
import { expect, test } from 'vitest';
import { createHandler } from '../../examples/roll-out.js';
import { SERVICES } from '../../src/testing/services.js';
import { refreshWorld } from '../support/groups.js';
import { runSnippet, snippet } from '../support/snippets.js';
import { contextWith, plain, success, useVirtualTime, world } from '../support/world.js';

useVirtualTime();

const allowedBy = (heading: string) =>
  new Set(JSON.parse(snippet('permissions', heading, 'json')).Statement.flatMap(({ Action }) => Action));

function permissionFor({ action }: { action: string }) {
  const { name } = Object.values(SERVICES).find(({ actions }) => action in actions)!;
  return `${name.replace(' ', '').toLowerCase()}:${action}`;
}

test('the policy for a launch', async () => {
  const heading = 'A policy for a launch';
  const launch = ({ ec2, iam }) => runSnippet('permissions', heading, { ec2, iam, input: plain });
  // In the first account all goes wrong that the call can mend. In the second, the profile does not exist.
  const [awkward, empty] = [world({ profiles: ['web'], tagsAtLaunch: 'refused', profileAtLaunch: 'dropped' }), world()];
  await launch(awkward);
  await expect(launch(empty)).rejects.toMatchObject({ reason: 'not-found' });
  const sent = [...awkward.aws.requests, ...empty.aws.requests].map(permissionFor);
  expect(allowedBy(heading)).toEqual(new Set([...sent, 'iam:PassRole']));
});

test('the policy for a roll-out', async () => {
  const { aws, autoScaling } = await refreshWorld();
  aws.inject({ action: 'StartInstanceRefresh', effect: 'lost-reply' });
  expect(
    (await success(createHandler(autoScaling)({ groupName: 'web', version: 2 }, contextWith(900_000)))).status,
  ).toBe('done');
  const forTheTemplate = ['ec2:RunInstances', 'ec2:CreateTags', 'iam:PassRole'];
  expect(allowedBy('A policy for a roll-out')).toEqual(
    new Set([...aws.requests.map(permissionFor), ...forTheTemplate]),
  );
});
