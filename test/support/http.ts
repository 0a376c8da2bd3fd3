import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export interface Reply {
  statusCode: number;
  body: string | Buffer;
  headers?: object;
}

/** Serves `answer` on 127.0.0.1. Where it gives no reply, the connection is cut. */
export async function serve(answer: (body: string, request: IncomingMessage) => Promise<Reply | undefined>) {
  const server = createServer(async (request, response) => {
    const reply = await answer(await text(request), request);
    if (reply) response.writeHead(reply.statusCode, { 'content-type': 'text/xml', ...reply.headers }).end(reply.body);
    else response.destroy();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  return { url: `http://127.0.0.1:${port}`, stop: () => void server.close().closeAllConnections() };
}

/** The whole environment of a child process whose SDK can reach nothing but `url`. */
export const environmentFor = (url: string) => ({
  PATH: process.env.PATH,
  AWS_ENDPOINT_URL: url,
  AWS_REGION: 'us-east-1',
  AWS_ACCESS_KEY_ID: 'dummy',
  AWS_SECRET_ACCESS_KEY: 'dummy',
  AWS_CONFIG_FILE: 'none',
  AWS_SHARED_CREDENTIALS_FILE: 'none',
  AWS_EC2_METADATA_DISABLED: 'true',
});
