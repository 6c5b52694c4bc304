"""Blurs and resizes an image with OpenCV's OpenCL back end, and prints digests of the results."""

import hashlib

import cv2
import numpy as np

assert cv2.ocl.useOpenCL(), "OpenCV found no OpenCL device"
image = np.random.default_rng(1).integers(0, 256, (240, 320), dtype=np.uint8)
blurred = cv2.blur(cv2.UMat(image), (5, 5))
resized = cv2.resize(blurred, (200, 150))
for result in (blurred.get(), resized.get()):
    print(result.shape, hashlib.sha256(result.tobytes()).hexdigest())
