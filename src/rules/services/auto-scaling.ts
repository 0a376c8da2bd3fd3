import { type Rule, VAGUE } from '../rule.js';

/** Auto Scaling relays EC2's refusal of a template inside these words. */
export const RELAYED = /^You must use a valid fully-formed launch template\. ?| ?Launching EC2 instance failed\.$/g;

export const AUTO_SCALING: Rule[] = [
  // terraform-aws-modules/terraform-aws-autoscaling, pelias-deprecated/kubernetes#32, aws/aws-cdk#1212
  { reason: 'propagation', code: VAGUE, message: /Service.Linked Role.{0,300} (does not exist|is not yet available)/i },
  {
    reason: 'propagation',
    code: VAGUE,
    message: /^Access denied when attempting to assume role \S+\/aws-service-role\//i,
  },
  { reason: 'propagation', code: VAGUE, message: /^Unable to publish test message to notification target/i },
  // How a group's first activity reports a profile or a service-linked role that is too new: RaJiska/terraform-aws-fck-nat#85
  {
    reason: 'propagation',
    code: /^(Error|)$/,
    message: /^Authentication Failure\.?$|^AWS was not able to validate the provided access credentials/i,
  },
  // hashicorp/terraform#1105, hashicorp/terraform-provider-aws#36710
  { reason: 'propagation', code: /^/, message: /already exists and is pending delete/i },
  { reason: 'group-exists', code: /^AlreadyExists(Fault)?$/ },
  // ansible/autoscaling-blog#8
  {
    reason: 'not-found',
    code: VAGUE,
    message: /^Provided (Load Balancers|Target Groups|Traffic Sources) may not be valid/i,
  },
  // These come as 500s, but the API reference describes them as refusals that pass.
  { reason: 'contention', code: /^(ServiceLinkedRoleFailure|ResourceContention)/ },
];
