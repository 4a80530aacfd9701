"""Synthetic photographs and crops of a signature, on which copy detection is tuned."""

import cv2
import numpy as np


def photograph_image(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Displace the corners at random, then rotate, shade, blur and compress."""
    height, width = grey.shape
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    moved = corners + rng.uniform(-0.12, 0.12, (4, 2)) * (width, height)
    moved = moved @ cv2.getRotationMatrix2D((0, 0), rng.normal(0, 8), rng.uniform(0.6, 1.3))[:, :2]
    moved = (moved - moved.min(axis=0) + 10).astype(np.float32)
    size = (moved.max(axis=0) + 10).astype(int).tolist()
    homography = cv2.getPerspectiveTransform(corners, moved)
    image = cv2.warpPerspective(grey, homography, size, borderValue=(float(np.median(grey)),))
    image = image * cv2.resize(rng.uniform(0.55, 1, (2, 3)), size)
    image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.2)) + rng.normal(0, 2, image.shape)
    encoded = cv2.imencode(".jpg", image.clip(0, 255).astype(np.uint8), [1, 75])[1]
    return cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE)


def crop_image(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Cut up to 40% of the ink off one side or two opposite sides."""
    axis = int(rng.random() < 0.75)
    inked = np.nonzero(grey < 0.85 * np.median(grey))[axis]
    cut = rng.uniform(0.1, 0.4 if axis else 0.25)
    first = cut * rng.choice([0, 1, rng.random()])
    start, end = np.quantile(inked, [first, 1 - cut + first]).astype(int)
    return grey.take(range(start, end), axis)
