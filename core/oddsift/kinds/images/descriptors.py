"""Image features that need no download: intensity, sharpness, saturation and texture."""

import numpy as np

from oddsift.kinds.images.pixels import convert_to_three_channels, resize_to_square

NAMES = (
    "Brightness (%)",
    "Contrast (%)",
    "Darkest parts (%)",
    "Brightest parts (%)",
    "Saturated pixels (%)",
    "Sharpness",
    "Fine texture (%)",
    "Medium texture (%)",
    "Coarse texture (%)",
    "Uneven lighting (%)",
    "Horizontal over vertical lines",
    "Red over green (%)",
    "Blue over green (%)",
)
# Differences below these are invisible, however alike the images are.
MIN_SCALES = np.array([0.5, 0.3, 1.0, 1.0, 0.5, 0.5, 0.03, 0.05, 0.15, 0.3, 0.02, 0.5, 0.5])
SIDE = 256
GRID = 16


def compute_descriptors(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values of NAMES, and a few numbers for each tile of a GRID by GRID layout. `pixels` run from 0 to 1."""
    grey = (
        pixels[..., 0] if pixels.shape[2] == 1 else pixels @ np.full(pixels.shape[2], 1 / pixels.shape[2], np.float32)
    )
    sparse = pixels[:: 1 + len(pixels) // SIDE, :: 1 + pixels.shape[1] // SIDE]
    red, green, blue = convert_to_three_channels(sparse).mean(axis=(0, 1), dtype=float)
    dark, bright = np.quantile(sparse, [0.01, 0.99])
    levels = [resize_to_square(grey[..., None], SIDE)[..., 0]]
    while len(levels[-1]) > 4:
        levels.append(split_into_blocks(levels[-1], len(levels[-1]) // 2).mean(axis=2))
    bands = [fine - coarse.repeat(2, 0).repeat(2, 1) for fine, coarse in zip(levels, levels[1:], strict=False)]
    x_gradient, y_gradient = np.abs(np.gradient(levels[0], axis=1)), np.abs(np.gradient(levels[0], axis=0))
    percentages = [sparse.mean(dtype=float), levels[0].std(), dark, bright, (sparse >= 1).mean()]
    textures = [bands[0].std(), bands[2].std(), bands[4].std(), levels[-1].std()]
    global_values = [
        *(100 * np.array(percentages)),
        _compute_sharpness(grey),
        *(100 * np.array(textures)),
        (y_gradient.mean() + 1e-6) / (x_gradient.mean() + 1e-6),
        100 * (red - green),
        100 * (blue - green),
    ]
    tiles, level = split_into_blocks(levels[1], GRID), np.median(levels[2])
    tile_values = [
        0.5 * (tiles.mean(axis=2) - level),
        0.5 * (tiles.min(axis=2) - level),
        0.5 * (tiles.max(axis=2) - level),
        *(3 * split_into_blocks(np.abs(plane), GRID).mean(axis=2) for plane in (x_gradient, y_gradient, *bands[:3])),
    ]
    return np.array(global_values), np.stack(tile_values, axis=2).reshape(GRID * GRID, -1).astype(np.float32)


def split_into_blocks(plane: np.ndarray, grid: int) -> np.ndarray:
    """(grid, grid, pixels of a block)."""
    side = len(plane) // grid
    return plane.reshape(grid, side, grid, side).swapaxes(1, 2).reshape(grid, grid, -1)


def _compute_sharpness(grey: np.ndarray) -> float:
    """At full resolution, the change between adjacent pixels as a percentage of that four pixels apart."""
    near = far = 1e-12
    for lines in (grey[:: 1 + len(grey) // 128], grey.T[:: 1 + grey.shape[1] // 128]):
        near += float(((lines[:, 1:] - lines[:, :-1]) ** 2).sum())
        far += float(((lines[:, 4:] - lines[:, :-4]) ** 2).sum())
    return 100 * min(near / far, 4) ** 0.5
