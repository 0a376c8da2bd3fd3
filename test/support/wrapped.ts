import { EC2Client } from '@aws-sdk/client-ec2';

class Logged extends EC2Client {
  override send(...args) {
    return (super.send as (...all) => never)(...args);
  }
}
class Derived extends Logged {}

/** The ways in which programs wrap a real client, as for logging or tracing. */
export const WRAPPERS = {
  subclass: (config) => new Logged(config),
  'subclass of a subclass': (config) => new Derived(config),
  'patched send'(config) {
    const client = new EC2Client(config);
    const send = client.send.bind(client) as (...all) => never;
    return Object.assign(client, { send: async (...args) => (await Promise.resolve(), send(...args)) }) as EC2Client;
  },
};
