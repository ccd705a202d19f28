"""The sizes past which input is refused. docs/input.md lists them for users."""

# Pillow refuses files of over 179 million pixels.
MAX_PIXELS = 175_000_000
MAX_VALUES = 2**31  # In all the bands and pages that are read from one file.
# The triangulation's integer predicates fit in 64 bits up to these two.
MAX_BEMD_PIXELS = 160_000_000
MAX_SIDE = 65_536

MAX_PLANES = 64
MAX_POINTS = 32
MAX_RADIUS = 256
MAX_PATCH_SIZE = 64
MAX_BINS = 2**20
MIN_TEXTURE_SIDE = 16  # For TextureFeatures.

# Sums and differences of larger values overflow in float32.
MAX_MAGNITUDE = 1e30


def check_image_size(height: int, width: int, max_pixels: int = MAX_PIXELS) -> None:
    """Refuse an image that is too large, before anything is allocated for it."""
    if height * width > max_pixels or max(height, width) > MAX_SIDE:
        raise ValueError(
            f"{height} x {width} pixels is past the limit of {max_pixels:,} pixels and "
            f"{MAX_SIDE:,} a side. Crop the image, scale it down or cut it into tiles."
        )


def check_file_size(n_values: int) -> None:
    """Refuse a file whose bands and pages are too much together, before any is decoded."""
    if n_values > MAX_VALUES:
        raise ValueError(
            f"its {n_values:,} values are past the limit of {MAX_VALUES:,} for a file. Save it "
            "in parts."
        )
