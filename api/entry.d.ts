// API Extractor reads one entry point, so this gathers the package's six.
import * as autoScaling from '../dist/esm/auto-scaling/index.js';
import * as ec2 from '../dist/esm/ec2/index.js';
import * as plugin from '../dist/esm/plugin/index.js';
import * as testing from '../dist/esm/testing/index.js';
import * as wait from '../dist/esm/wait/index.js';

export * from '../dist/esm/index.js';
export { autoScaling, ec2, plugin, testing, wait };
