/** The tagging that a launch still needs, as plain JSON. Every later release reads what an earlier one wrote. */
export interface PendingTags {
  version: 1;
  region?: string;
  /** The instances whose resources are to be tagged, less any that have died. */
  instanceIds: string[];
  /** The steps that are left, in order. */
  tags: {
    resourceType: 'instance' | 'network-interface' | 'spot-instances-request' | 'volume';
    tags: { Key: string; Value: string }[];
  }[];
  /** The parts of the request that tell the launch's own volumes and interfaces from any others. */
  launch: {
    LaunchTemplate?: { LaunchTemplateId?: string; LaunchTemplateName?: string; Version?: string };
    BlockDeviceMappings?: { DeviceName?: string; NoDevice?: string; VirtualName?: string }[];
    NetworkInterfaces?: { DeviceIndex?: number; NetworkCardIndex?: number; NetworkInterfaceId?: string }[];
  };
}
