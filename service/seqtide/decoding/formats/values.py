"""The values that binary formats have and JSON has not, as expressions and events take them. None of these raises."""

from decimal import Decimal

_LONGEST_DECIMAL_BYTES = 64
"""Over 150 digits. Spelling a number takes time in the square of its length."""
_LARGEST_SCALE = 1_000


def decimal_text(unscaled: bytes, scale: int) -> str | None:
    """A big-endian integer over ten to the `scale`, with no zeros at the end of its fraction."""
    if len(unscaled) > _LONGEST_DECIMAL_BYTES or abs(scale) > _LARGEST_SCALE:
        return None
    text = format(Decimal(f"{int.from_bytes(unscaled, signed=True)}e{-scale}"), "f")
    return text.rstrip("0").removesuffix(".") if "." in text else text
