"""Prints an image's size and a digest of its pixels, leaving out metadata such as the time of writing."""

import hashlib
import sys

import cv2

image = cv2.imread(sys.argv[1], cv2.IMREAD_UNCHANGED)
assert image.min() < image.max(), "the image is blank"
print(image.shape, hashlib.sha256(image.tobytes()).hexdigest())
