"""Which axes of an array are its rows, its columns and its bands."""

from .limits import MAX_PLANES, check_image_size

MAX_CHANNELS = 4  # A last axis up to this long holds color channels, and a longer one columns.

_MIN_PATCH = 5  # The smallest patch that is usually cut from a hyperspectral cube.
_MIN_FRAME = 8
_SLICES = (
    "Slices or time points are an image each: pass list(stack) as the images, or to a "
    "segmenter's fit_many."
)


def has_channels(shape: tuple[int, ...]) -> bool:
    """Say whether a shape is ``(H, W, C)``, with grey or color and perhaps alpha last."""
    return len(shape) == 3 and shape[2] <= MAX_CHANNELS


def frame_of(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return the height and the width."""
    return shape[:2] if has_channels(shape) else shape[-2:]


def has_bands_last(shape: tuple[int, ...]) -> bool:
    """Say whether three sides are more likely to be ``(H, W, B)`` than ``(B, H, W)``."""
    first, middle, last = shape
    if 2 * last <= min(first, middle) or (_MIN_PATCH <= first == middle and last > MAX_PLANES):
        return True
    # A frame is seldom over twice as long as it is wide, so its sides are the two most alike.
    aspect_if_last = max(first, middle) / min(first, middle)
    aspect_if_first = max(middle, last) / min(middle, last)
    return first >= _MIN_FRAME and aspect_if_last <= 2 and aspect_if_last < aspect_if_first


def stack_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return the shape in which the gate cannot mistake a stack that is known to be one.

    That is ``(B, H, W)`` itself, or ``(1, B, H, W)`` if its bands could be taken to be last.
    """
    is_ambiguous = len(shape) == 3 and (has_channels(shape) or has_bands_last(shape))
    return (1, *shape) if is_ambiguous else shape


def check_axes(shape: tuple[int, ...]) -> None:
    """Refuse a shape that is no image, or whose axes are in doubt."""
    if len(shape) not in (2, 3, 4) or 0 in shape or (len(shape) == 4 and has_channels(shape[1:])):
        raise ValueError(
            f"Shape {shape} is no image. Pass (height, width), (height, width, channels) or "
            f"(bands, height, width) with a width over {MAX_CHANNELS}, and wrap a lone image in a "
            f"list where several are expected. {_SLICES}"
        )
    if len(shape) == 2 or has_channels(shape):
        return
    fewer = f"keep at most {MAX_PLANES} of them"
    if len(shape) == 3 and has_bands_last(shape):
        advice = "numpy.moveaxis(image, -1, 0)[None]"
        advice += f", and {fewer}" if shape[2] > MAX_PLANES else ""
        otherwise = fewer if shape[0] > MAX_PLANES else "say so by passing image[None]"
        raise ValueError(
            f"Shape {shape} seems to have its bands last, where only up to {MAX_CHANNELS} color "
            f"channels go. Put them first with {advice}. If they are first already, {otherwise}. "
            f"{_SLICES}"
        )
    if max(shape[:-2]) > MAX_PLANES:
        raise ValueError(f"Shape {shape} has {max(shape[:-2])} bands or planes: {fewer}. {_SLICES}")


def check_shape(shape: tuple[int, ...]) -> None:
    """Refuse a shape that is no image, or is too large for one."""
    check_axes(shape)
    check_image_size(*frame_of(shape))
