export {
  createAutoScalingGroup,
  GroupCapacityError,
  startInstanceRefresh,
  waitForGroupCapacity,
  waitForInstanceRefresh,
} from './auto-scaling/index.js';
export * from './ec2/index.js';
export { getSettlePlugin, type SettlePlugin, type SettlePluginOptions, type SettleRule } from './plugin/index.js';
export { WaitError, waitFor, waitUntil } from './wait/index.js';
