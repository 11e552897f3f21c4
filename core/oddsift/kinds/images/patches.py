"""Patch matching: a small defect is a patch that hardly any other image has."""

import numpy as np

from oddsift.parallel import map_in_threads
from oddsift.progress import Progress

CLOSEST_PEER_FRACTION = 0.15  # of the peers: more than share one defect, once the remote images are trimmed
PRIOR_IMAGE_COUNT = 10  # with this many images, the estimated bias of a position is shrunk by half


def compute_patch_distances(patches: np.ndarray, bank: np.ndarray, peers: np.ndarray, progress: Progress) -> np.ndarray:
    """Return each patch's distance to its best match in its image's `peers`, as (images, patches).

    `peers` are indices into `bank`. The few closest images are averaged, so that images with the same defect cannot
    mask each other.
    """
    used, peers = np.unique(peers, return_inverse=True)
    bank_patches = _centre_patches(bank[used])
    # With half its squared length appended, one product ranks every patch by distance.
    bank_patches = np.concatenate([bank_patches, -0.5 * (bank_patches**2).sum(axis=2, keepdims=True)], axis=2)
    closest_count = int(np.ceil(CLOSEST_PEER_FRACTION * peers.shape[1]))

    def match_image(row: int) -> np.ndarray:
        image_patches = _centre_patches(patches[row])
        queries = np.column_stack([image_patches, np.ones(len(image_patches), dtype=np.float32)]).T
        best = np.array([(bank_patches[peer] @ queries).max(axis=0) for peer in peers[row]])
        squares = ((image_patches**2).sum(axis=1) - 2 * best).clip(0)
        return np.sqrt(np.sort(squares, axis=0)[:closest_count]).mean(axis=0)

    return np.array(list(map_in_threads(match_image, range(len(patches)), progress, "Matching patches")))


def estimate_position_bias(distances: np.ndarray) -> np.ndarray:
    """Return the excess of the median of `distances` at each patch position, of shape (patches,)."""
    medians = np.median(distances, axis=0)
    return (medians - np.median(medians)) * len(distances) / (len(distances) + PRIOR_IMAGE_COUNT)


def _centre_patches(patches: np.ndarray) -> np.ndarray:
    """Subtract each image's mean patch. Otherwise an image that is merely darker outranks a crack."""
    patches = patches.astype(np.float32)
    return patches - patches.mean(axis=-2, keepdims=True)
