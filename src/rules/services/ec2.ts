import { type Rule, VAGUE } from '../rule.js';

const PROFILE = new RegExp(`${VAGUE.source}|^(InvalidSpotFleetRequestConfig|IncorrectState)$`);
const UNSUPPORTED = new RegExp(`${VAGUE.source}|^Unsupported|^UnknownParameter$`);

export const EC2: Rule[] = [
  // aws/aws-sdk-js-v3#5253, keikoproj/instance-manager#144, hashicorp/terraform#2660
  {
    reason: 'profile',
    code: PROFILE,
    message:
      /(Value \((?<profile>[^()]*)\) for parameter \S+ is invalid\. )?Invalid ?IAM ?Instance ?Profile(: (?<alone>\S+?)\.?( |$))?/i,
  },
  {
    reason: 'profile',
    code: PROFILE,
    message: /(Instance Profile ["']?(?<profile>[^\s"']+)["']? )?has no associated IAM Roles/i,
  },

  // kubernetes-sigs/cluster-api-provider-aws#5594, aws/aws-cli#2865, hashicorp/terraform#14049
  {
    reason: 'nothing-to-tag',
    code: UNSUPPORTED,
    message: /cannot specify tags for (?<type>[\w -]+?)s? if there (are|is) no/i,
  },
  { reason: 'tags-refused', code: UNSUPPORTED, message: /'(?<type>[\w-]+)' is not a valid taggable resource type/i },
  {
    reason: 'tags-refused',
    code: UNSUPPORTED,
    message:
      /\btag(s|ging)? (during|on|at) (instance |resource )?(launch|creat\w+) (is|are) not supported|parameter TagSpecifications?\S* is not (recognized|supported)/i,
  },

  // hashicorp/packer#12162
  { reason: 'image-unavailable', code: /^InvalidAMIID\.Unavailable$/ },
  // The code says "not found", but the security group is in another VPC.
  { reason: 'other', code: /^InvalidGroup\.NotFound$/, message: /belong to different networks/i },
  // hashicorp/packer#1322, hashicorp/terraform#504, eksctl-io/eksctl#7786
  { reason: 'not-found', code: /\.(Version)?NotFound(Exception)?$|^InvalidPlacementGroup\.Unknown$/ },
  {
    reason: 'not-found',
    code: VAGUE,
    message:
      /\b(group|AutoScalingGroup|subnet|key ?pair|(network ?)?interface|image|launch ?(template|configuration)|instance ID|volume)s?\b.{0,400} (do(es)? not exist|not found|is unknown)|^Could not find the specified version/i,
  },

  // A shortage comes as a 500, but it is a definite refusal: aws/aws-parallelcluster-node#603, kubernetes/autoscaler#3241
  { reason: 'capacity', code: /^(Server\.)?Insufficient\w*Capacity|^UnfulfillableCapacity$/ },
  {
    reason: 'capacity',
    code: VAGUE,
    message: /not have sufficient .{0,80}capacity|no Spot capacity|Insufficient ?\w*capacity|UnfulfillableCapacity/i,
  },
  // fedora-copr/copr#3279, aws/karpenter-provider-aws#404, and EC2's list of error codes
  {
    reason: 'not-here',
    code: UNSUPPORTED,
    message: /instance type .{0,80}is not supported in (your|the) requested Availability Zone/i,
  },
  { reason: 'not-here', code: /^InsufficientFreeAddressesInSubnet$/ },
  {
    reason: 'not-here',
    code: VAGUE,
    message: /not enough free addresses in subnet|InsufficientFreeAddressesInSubnet/i,
  },
  { reason: 'spot-price', code: /^SpotMaxPriceTooLow$/ },

  // EC2's list of error codes, and hashicorp/terraform-provider-aws#12533
  { reason: 'contention', code: /^ConcurrentTagAccess/ },
  { reason: 'contention', code: /^IncorrectState$/, message: /InstanceIdentityProfileNotFound/ },
  // aws-samples/aws-cloud9-bootstrapping-example#5, Enterprise-CMCS/eAPD#2304
  { reason: 'has-profile', code: /^IncorrectState$/, message: /existing association/i },
  { reason: 'not-running', code: /^IncorrectInstanceState$/ },
];
