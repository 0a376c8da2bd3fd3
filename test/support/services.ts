// Real clients of ten services, which between them speak the SDK's main protocols, on one scripted handler.
import { Readable } from 'node:stream';
import * as autoScaling from '@aws-sdk/client-auto-scaling';
import * as dynamoDb from '@aws-sdk/client-dynamodb';
import * as ec2 from '@aws-sdk/client-ec2';
import * as iam from '@aws-sdk/client-iam';
import * as kms from '@aws-sdk/client-kms';
import * as lambda from '@aws-sdk/client-lambda';
import * as s3 from '@aws-sdk/client-s3';
import * as sqs from '@aws-sdk/client-sqs';
import * as ssm from '@aws-sdk/client-ssm';
import * as sts from '@aws-sdk/client-sts';
import { getSettlePlugin, type SettleEvent, type SettlePluginOptions } from 'aws-settle/plugin';
import { createSimulator } from 'aws-settle/testing';
import { expect, onTestFinished, vi } from 'vitest';
import * as deciding from '../../src/plugin/decide.js';
import { schemasOf } from '../../src/sdk/schema.js';
import { writeError, writeOutput } from '../../src/testing/wire.js';
import { networkError, reply } from './proxy.js';
import { outcome } from './world.js';

const SDKS = {
  AutoScaling: autoScaling,
  DynamoDB: dynamoDb,
  EC2: ec2,
  IAM: iam,
  KMS: kms,
  Lambda: lambda,
  S3: s3,
  SQS: sqs,
  SSM: ssm,
  STS: sts,
};

/** Nothing is looked up in the environment or on disk. */
export const SELF_CONTAINED = {
  ...createSimulator().clientConfig,
  useArnRegion: false,
  disableS3ExpressSessionAuth: true,
  requestChecksumCalculation: 'WHEN_SUPPORTED',
  responseChecksumValidation: 'WHEN_SUPPORTED',
  accountIdEndpointMode: 'disabled',
  endpointDiscoveryEnabled: false,
  sigv4aSigningRegionSet: [],
} as { region: string };

export interface ErrorText {
  code: string;
  message: string;
  status?: number;
}
type Answer = ErrorText | 'lost' | 'hung';

/** A wait that was meant to last this long. Its last pause can add a few seconds. */
export const about = (seconds: number) =>
  expect.toSatisfy((took) => took >= seconds - 1 && took <= seconds + 7, `about ${seconds} s`);

export const jsonError = (status: number, code: string, message: string, headers = {}) =>
  reply(status, JSON.stringify({ __type: code, message }), { 'x-amzn-errortype': code, ...headers });

function encodeError(service: string, { code, message, status = 400 }: ErrorText, method: string) {
  if (service === 'S3')
    return reply(
      status,
      method === 'HEAD' ? '' : writeError(code, message, 'query').replace(/<\/?ErrorResponse>/g, ''),
    );
  if (service === 'SQS')
    return jsonError(status, code.split('.').at(-1)!, message, { 'x-amzn-query-error': `${code};Sender` });
  if (!/^(EC2|IAM|STS|AutoScaling)$/.test(service)) return jsonError(status, code, message);
  return reply(status, writeError(code, message, service === 'EC2' ? 'ec2' : 'query'));
}

function encodeOutput(service: string, operation: string, output: object) {
  if (service === 'S3') return { response: { statusCode: 200, headers: {}, body: Readable.from([]) } };
  if (!/^(EC2|IAM|STS|AutoScaling)$/.test(service)) return reply(200, JSON.stringify(output));
  const schema = schemasOf(SDKS[service][`${operation}$`]).output;
  return reply(200, writeOutput(operation, output, schema, service === 'EC2' ? 'ec2' : 'query'));
}

/** For a service whose client is not installed, a JSON command goes under that service's names. */
function commandFor(service: string, operation: string, input: object, output: object) {
  const command = new (SDKS[service]?.[`${operation}Command`] ?? ssm.DescribeActivationsCommand)(input);
  const giveOutput = (next) => (args) => next(args).then((result) => (Object.assign(result.output, output), result));
  if (!(service in SDKS) || service === 'S3')
    command.middlewareStack.add(giveOutput, { step: 'deserialize', priority: 'high' });
  if (service in SDKS) return command;
  const resolve = command.resolveMiddlewareWithContext.bind(command);
  command.resolveMiddlewareWithContext = (stack, config, options, names) =>
    resolve(stack, config, options, { ...names, clientName: `${service}Client`, commandName: `${operation}Command` });
  return command;
}

export const ROLE = 'arn:aws:iam::111122223333:role/app';
export const NEW_ROLE = ['IAM.CreateRole', { RoleName: 'app' }, { Role: { RoleName: 'app', Arn: ROLE } }] as const;

/** Watches the plugin's decisions. It gives the first: the signs of its refusal, and the rule that waits, or the reasons not to. */
export function firstDecision() {
  const spy = vi.spyOn(deciding, 'decide').mockClear();
  onTestFinished(() => spy.mockRestore());
  return () => {
    const decision = spy.mock.results[0].value as deciding.Decision;
    return { signs: [...spy.mock.calls[0][0].signs], rule: decision.wait ? decision.rule : decision.why.join('; ') };
  };
}

/** Clients that share one plugin. A call is named like `'S3.GetObject'`. */
export function services(options: SettlePluginOptions = {}) {
  const events: SettleEvent[] = [];
  const plugin = getSettlePlugin({ onEvent: (event) => events.push(event), ...options });

  /** `answers` gives the refusal for each request, counted from 1. Where it gives none, the call succeeds with `output`. */
  function send(
    name: string,
    input = {},
    answers: (count: number) => Answer | false | undefined = () => undefined,
    output = {},
    { latencyMs = 100, ...config }: { latencyMs?: number; [setting: string]: unknown } = {},
  ) {
    const [given, operation] = name.split('.');
    const service = Object.keys(SDKS).find((one) => one.toLowerCase() === given.toLowerCase()) ?? given;
    const bodies: unknown[] = [];
    async function handle({ body, method }: { body: unknown; method: string }) {
      const answer = answers(bodies.push(body));
      await new Promise((resolve) => setTimeout(resolve, latencyMs));
      if (answer === 'hung') await new Promise(() => {});
      if (answer === 'lost') throw networkError('ECONNRESET');
      return answer ? encodeError(service, answer, method) : encodeOutput(service, operation, output);
    }
    const client = new (SDKS[service]?.[`${service}Client`] ?? ssm.SSMClient)({
      ...SELF_CONTAINED,
      ...config,
      requestHandler: { handle },
    });
    client.middlewareStack.use(plugin);
    return { sent: client.send(commandFor(service, operation, input, output)), bodies };
  }

  /** The same, to its end. */
  async function call(...args: Parameters<typeof send>) {
    const { sent, bodies } = send(...args);
    return { ...(await outcome(sent)), bodies, requests: bodies.length };
  }

  return {
    events,
    plugin,
    send,
    call,
    async write(name: string, input = {}, output = {}, config?: object) {
      const { ok, error } = await call(name, input, undefined, output, config);
      if (!ok) throw error;
    },
    /** How many whole seconds a call that is always refused takes to give AWS's error. With one request, it is 0. */
    async waits(name: string, input: object, refusal: ErrorText, config?: object) {
      const { error, ms, requests } = await call(name, input, () => refusal, {}, config);
      if (!error?.$metadata && !error?.cause?.$metadata) throw error;
      return requests === 1 ? 0 : Math.round(ms / 1000);
    },
    /** Whether a call that is refused once is repeated. It throws if the call ends in any other way. */
    async retries(name: string, input: object, refusal: ErrorText, config?: object) {
      const { ok, error, requests } = await call(name, input, (count) => count === 1 && refusal, {}, config);
      if (requests !== (ok ? 2 : 1)) throw error;
      return ok;
    },
  };
}
