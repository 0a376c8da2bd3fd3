import { AutoScalingClient } from '@aws-sdk/client-auto-scaling';
import { EC2Client } from '@aws-sdk/client-ec2';
import { IAMClient } from '@aws-sdk/client-iam';
import { writeError } from '../../src/testing/wire.js';
import type { World } from './world.js';

export const reply = (statusCode: number, body: string, headers: Record<string, string> = {}) => ({
  response: { statusCode, headers, body: Buffer.from(body) as unknown },
});
export const ec2Error = (status: number, code: string, message = code, headers = {}) =>
  reply(status, writeError(code, message, 'ec2'), headers);
export const networkError = (code: string) => Object.assign(new Error(code), { code });

export const HTML = '<html><body>Sign in</body></html>';
export const TAGS_REFUSED = {
  code: 'UnsupportedOperation',
  message: 'Specifying tags during instance launch is not supported in this region.',
};

export interface Passing {
  action: string;
  /** 1 for the first request with this action. */
  count: number;
  parameters: URLSearchParams;
  /** Lets the simulator carry the request out. */
  forward(): Promise<ReturnType<typeof reply>>;
}

/** The same world, with clients whose requests go through `proxy`. Where that gives nothing, the request just passes. */
export function behind(w: World, proxy: (request: Passing) => unknown, settings: object = {}) {
  const counts: Record<string, number> = {};
  async function handle(request: { body: string }, options: object) {
    const parameters = new URLSearchParams(request.body);
    const action = parameters.get('Action')!;
    const forward = () => w.aws.clientConfig['requestHandler'].handle(request, options);
    return (
      (await proxy({ action, count: (counts[action] = (counts[action] ?? 0) + 1), parameters, forward })) ?? forward()
    );
  }
  const config = { ...w.aws.clientConfig, requestHandler: { handle } as never, ...settings };
  return {
    ...w,
    counts,
    config,
    ec2: new EC2Client(config),
    iam: new IAMClient(config),
    autoScaling: new AutoScalingClient(config),
  };
}

/** Makes a reply read as if AWS's clock were this far ahead of ours. */
export function skewed({ response }: ReturnType<typeof reply>, aheadMs: number) {
  const shift = (time: string) => new Date(Date.parse(time) + aheadMs).toISOString();
  const body = String(response.body).replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, shift);
  return reply(response.statusCode, body, { ...response.headers, date: new Date(Date.now() + aheadMs).toUTCString() });
}
export const CORRECTS_SKEW = { disableClockSkewCorrection: false };

/** A proxy under which each instance shows in DescribeInstances only this long after its launch. */
export const showingLate =
  (w: Pick<World, 'aws'>, delayMs: (instance) => number) =>
  async ({ action, forward }: Passing) => {
    if (action !== 'DescribeInstances') return undefined;
    const { response } = await forward();
    const isLate = (one) => Date.now() < Number(one.LaunchTime) + delayMs(one);
    let body = String(response.body);
    for (const { InstanceId } of w.aws.instances().filter(isLate)) {
      const at = body.indexOf(`<instanceId>${InstanceId}</instanceId>`);
      if (at >= 0) body = withoutItemAt(body, at);
    }
    return reply(response.statusCode, body, response.headers);
  };

/** Cuts out the innermost `<item>` that holds a position. */
function withoutItemAt(xml: string, at: number) {
  const starts: number[] = [];
  for (const { 0: tag, index } of xml.matchAll(/<\/?item>/g)) {
    const start = tag === '<item>' ? void starts.push(index) : starts.pop()!;
    if (start !== undefined && start < at && at < index) return xml.slice(0, start) + xml.slice(index + tag.length);
  }
  return xml;
}
