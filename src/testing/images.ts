import type * as EC2 from '@aws-sdk/client-ec2';
import { list } from './listing.js';
import type { Actions } from './world.js';

export const imageActions: Actions = {
  DescribeImages(world, input: EC2.DescribeImagesRequest) {
    const { images } = world.options;
    const found = (input.ImageIds ?? Object.keys(images))
      .filter((id) => images[id])
      .map((id) => ({
        ImageId: id,
        State: 'available',
        RootDeviceName: images[id]?.[0]?.DeviceName,
        BlockDeviceMappings: images[id],
      }));
    return list(world, 'Images', found, input, { 'image-id': ({ ImageId }) => ImageId, state: ({ State }) => State });
  },
  DeregisterImage(world, { ImageId = '' }: EC2.DeregisterImageRequest) {
    delete world.options.images[ImageId];
  },
};
