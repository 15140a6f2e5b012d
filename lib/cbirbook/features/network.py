"""What the pretrained network DINOv2 makes of a photo. Needs the extra ``cbirbook[dinov2]``."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from cbirbook.features.pixels import as_rgb, is_featureless
from cbirbook.metrics import unit_rows

MODEL = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
#: A patch's side in pixels, and the length of a token.
PATCH, WIDTH = 14, 384
#: Chosen on Holidays.
N_PATCHES = 576
#: The network's time and memory grow with the square of the patches.
MAX_PATCHES = 4096
BATCH = 8
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)

_one_at_a_time = threading.Lock()  # torch fills the cores by itself


class Sizing(NamedTuple):
    """How a photo is scaled for the network: to about `n_patches`, in its own shape or a square."""

    n_patches: int = N_PATCHES
    keep_shape: bool = True

    def grid(self, height: int, width: int) -> tuple[int, int]:
        """The rows and columns of patches for a photo of this size."""
        aspect = width / height if self.keep_shape else 1
        rows = np.sqrt(self.n_patches / aspect)
        columns = np.sqrt(self.n_patches * aspect)
        rows, columns = np.clip(np.rint([rows, columns]), 1, self.n_patches)
        return int(rows), int(columns)


def dinov2(images: Sequence[np.ndarray], sizing: Sizing | None = None) -> list[np.ndarray]:
    """Each image's tokens, with unit length. Images of one shape go through the network together.

    Returns
    -------
    list of ndarray of shape (1 + n_patches, 384), float32
        The class token, then the patches' in reading order. A blank image has a class token of
        zeros, and no patches.
    """
    sizing = sizing or Sizing()
    with _one_at_a_time:
        _load()  # so that a missing extra is named even if every image is blank
    images = list(map(as_rgb, images))
    found = [np.zeros((1, WIDTH), np.float32) for _ in images]
    by_grid: dict[tuple[int, int], list[int]] = {}
    for number, image in enumerate(images):
        if not is_featureless(image):
            by_grid.setdefault(sizing.grid(*image.shape[:2]), []).append(number)
    for numbers in by_grid.values():
        for start in range(0, len(numbers), BATCH):
            batch = numbers[start : start + BATCH]
            inputs = np.stack([_as_input(images[number], sizing) for number in batch])
            for number, tokens in zip(batch, _forward(inputs), strict=True):
                found[number] = unit_rows(tokens)
    return found


def _as_input(image: np.ndarray, sizing: Sizing) -> np.ndarray:
    rows, columns = sizing.grid(*image.shape[:2])
    enlarges = sizing.keep_shape and PATCH * rows > len(image)
    interpolation = cv2.INTER_CUBIC if enlarges else cv2.INTER_AREA
    scaled = cv2.resize(image, (PATCH * columns, PATCH * rows), interpolation=interpolation)
    return (scaled.astype(np.float32) / 255 - _MEAN) / _DEVIATION


def _forward(inputs: np.ndarray) -> np.ndarray:
    """From pixels of shape (n, H, W, 3) to tokens."""
    import torch

    with _one_at_a_time:
        pixels = torch.from_numpy(inputs).permute(0, 3, 1, 2)
        return _load()(pixel_values=pixels).last_hidden_state.numpy()


@cache
def _load() -> Any:
    """The network, downloaded from huggingface.co on first use."""
    try:
        import torch  # noqa: F401  transformers imports without it, and fails later
        import transformers
    except ImportError:
        raise ValueError(
            "dinov2 needs torch and transformers: install the extra `dinov2`"
        ) from None
    transformers.logging.disable_progress_bar()
    network = transformers.AutoModel.from_pretrained(MODEL, revision=REVISION)
    return network.eval().requires_grad_(False)
