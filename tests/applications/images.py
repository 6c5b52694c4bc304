"""Writes the applications' input images into the current folder."""

import cv2
import numpy as np

random = np.random.default_rng(1)
cv2.imwrite("in.tif", random.random((96, 128), dtype=np.float32))
cv2.imwrite("in.png", random.integers(0, 256, (192, 256, 3), dtype=np.uint8))

# The sinogram of a disc that lies off the centre.
angles = np.linspace(0, np.pi, 90, endpoint=False)[:, None]
distance = np.linspace(-1, 1, 128)[None, :] - 0.4 * np.cos(angles)
cv2.imwrite("sinogram.tif", np.sqrt(np.maximum(0.1 - distance**2, 0)).astype(np.float32))
