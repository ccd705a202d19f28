"""The usual way to find defects: a network's distance to the nearest good patch."""

import numpy as np
import timm
import torch
from torch.nn import functional

MODELS = {"DINOv2-small": "vit_small_patch14_dinov2.lvd142m", "ResNet-18": "resnet18.a1_in1k"}


class NearestPatch:
    """DINOv2's last tokens as in AnomalyDINO, or ResNet's middle stages as in PatchCore.

    Images are seen at their own size. ``remember`` keeps each image's patches for further draws.
    ``thinning`` keeps only every so many good patches, which costs what a coreset of them does.
    """

    def __init__(self, name, remember=False, thinning=1):
        torch.set_num_threads(1)
        self.is_vit = name == "DINOv2-small"
        options = {"features_only": True, "out_indices": (2, 3)}
        options = {"dynamic_img_size": True} if self.is_vit else options
        self.model = timm.create_model(MODELS[name], pretrained=True, **options).eval()
        self.known = {} if remember else None
        self.thinning = thinning

    def fit(self, images):
        self.bank = torch.cat([self.patches(image).flatten(1) for image in images], dim=1)
        self.bank = self.bank[:, :: self.thinning].contiguous()
        return self

    def defect_maps(self, images):
        maps = []
        for image in images:
            patches = self.patches(image)
            distances = 1 - (patches.flatten(1).T @ self.bank).amax(dim=1)
            distances = distances.reshape(1, 1, *patches.shape[1:])
            maps.append(functional.interpolate(distances, image.shape[:2], mode="bilinear")[0, 0])
        return [one.numpy() for one in maps]

    @torch.no_grad()
    def patches(self, image):
        """Return unit vectors ``(d, h, w)``."""
        if self.known and id(image) in self.known:
            return self.known[id(image)][1]
        pixels = torch.from_numpy(np.float32(np.atleast_3d(image)) / 255).permute(2, 0, 1)
        batch = ((pixels - 0.45) / 0.226).expand(1, 3, -1, -1)
        if self.is_vit:
            shape = [round(side / 14) for side in image.shape[:2]]
            batch = functional.interpolate(batch, [14 * side for side in shape], mode="bilinear")
            patches = self.model.forward_features(batch)[0, 1:].T.reshape(-1, *shape)
        else:
            fine, coarse = (functional.avg_pool2d(one, 3, 1, 1) for one in self.model(batch))
            patches = torch.cat([fine, functional.interpolate(coarse, fine.shape[2:])], dim=1)[0]
        patches = functional.normalize(patches, dim=0)
        if self.known is not None:
            self.known[id(image)] = image, patches
        return patches
