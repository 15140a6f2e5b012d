"""Find photographs on disk and read them as upright RGB arrays."""

from cbirbook.images.finding import find_files, is_image, left_out
from cbirbook.images.reading import MAX_PIXELS, MAX_SIDE, Box, ImageError, Photo, Window, read_image

__all__ = [
    "MAX_PIXELS",
    "MAX_SIDE",
    "Box",
    "ImageError",
    "Photo",
    "Window",
    "find_files",
    "is_image",
    "left_out",
    "read_image",
]
