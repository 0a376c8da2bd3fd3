import type * as EC2 from '@aws-sdk/client-ec2';
import { isDead, steadyInstance } from './instance-state.js';
import { list } from './listing.js';
import { resolveProfile } from './profiles.js';
import { type Actions, AwsError, type InstanceRecord, type World } from './world.js';

const view = ({ instance, association }: InstanceRecord): EC2.IamInstanceProfileAssociation => ({
  AssociationId: association?.id,
  InstanceId: instance.InstanceId,
  IamInstanceProfile: { Arn: association?.arn },
  State: (association?.showsAt ?? 0) <= Date.now() ? 'associated' : 'associating',
});

const associated = (world: World): InstanceRecord[] =>
  [...world.instances.values()].filter((record) => record.association && !isDead(record));

function holderOf(world: World, id: string | undefined): InstanceRecord {
  const record = associated(world).find(({ association }) => association?.id === id);
  if (!record) throw new AwsError('InvalidAssociationID.NotFound', `An invalid association-id of '${id}' was given`);
  return record;
}

function associate(world: World, record: InstanceRecord, profile?: EC2.IamInstanceProfileSpecification): object {
  const arn = resolveProfile(world, profile);
  if (!arn) throw new AwsError('MissingParameter', 'The request must contain the parameter iamInstanceProfile');
  record.association = { id: `iip-assoc-${world.serial()}`, arn, showsAt: Date.now() + world.options.idDelayMs };
  return { IamInstanceProfileAssociation: view(record) };
}

export const associationActions: Actions = {
  AssociateIamInstanceProfile(world, { InstanceId, IamInstanceProfile }: EC2.AssociateIamInstanceProfileRequest) {
    const message = `The instance '${InstanceId}' is not in the 'running' or 'stopped' states.`;
    const record = steadyInstance(world, InstanceId, () => new AwsError('IncorrectInstanceState', message));
    if (record.association)
      throw new AwsError('IncorrectState', `There is an existing association for instance ${InstanceId}`);
    return associate(world, record, IamInstanceProfile);
  },
  ReplaceIamInstanceProfileAssociation: (world, input: EC2.ReplaceIamInstanceProfileAssociationRequest) =>
    associate(world, holderOf(world, input.AssociationId), input.IamInstanceProfile),
  DisassociateIamInstanceProfile(world, { AssociationId }: EC2.DisassociateIamInstanceProfileRequest) {
    const record = holderOf(world, AssociationId);
    const IamInstanceProfileAssociation = { ...view(record), State: 'disassociating' };
    record.association = undefined;
    return { IamInstanceProfileAssociation };
  },
  DescribeIamInstanceProfileAssociations(world, input: EC2.DescribeIamInstanceProfileAssociationsRequest) {
    const holders = input.AssociationIds?.map((id) => holderOf(world, id)) ?? associated(world);
    return list(world, 'IamInstanceProfileAssociations', holders.map(view), input, {
      'instance-id': ({ InstanceId }) => InstanceId,
      state: ({ State }) => State,
    });
  },
};
