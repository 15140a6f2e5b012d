"""A pretrained network's one vector for a whole photo. Needs the extra ``cbirbook[dinov2]``."""

from functools import cache
from typing import Any

import cv2
import numpy as np

from cbirbook.features.pixels import as_rgb, is_featureless
from cbirbook.metrics import unit_rows

MODEL = "facebook/dinov2-small"
_SIDE, _WIDTH = 224, 384
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


@cache
def load_dinov2() -> Any:
    """The network, downloaded from huggingface.co on first use."""
    try:
        import transformers
    except ImportError:
        raise ValueError(
            "dinov2 needs torch and transformers: install the extra `dinov2`"
        ) from None
    transformers.logging.disable_progress_bar()
    return transformers.AutoModel.from_pretrained(MODEL).eval().requires_grad_(False)


def dinov2(image: np.ndarray) -> np.ndarray:
    """The class token of the whole photo at 224 × 224, with unit length. Zeros if it is blank."""
    network = load_dinov2()
    if is_featureless(image := as_rgb(image)):
        return np.zeros(_WIDTH, np.float32)
    import torch

    small = cv2.resize(image, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    batch = torch.from_numpy((small / 255 - _MEAN) / _DEVIATION).permute(2, 0, 1)[None]
    return unit_rows(network(pixel_values=batch).pooler_output[0].numpy())
