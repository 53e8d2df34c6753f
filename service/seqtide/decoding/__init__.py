"""Bytes → records → fields → events. Files join this path at their records or their fields."""

from seqtide.decoding.decoded import Decoded, Filtered
from seqtide.decoding.decoder import Decoder
from seqtide.decoding.limits import (
    MAX_DEPTH,
    MAX_ITEMS,
    MAX_MESSAGE_BYTES,
    MAX_NAME_LENGTH,
    MAX_SEGMENT_LENGTH,
)
from seqtide.decoding.registry import RegistryUnavailable
from seqtide.decoding.rejections import Reason, Rejection
from seqtide.decoding.shaping import SHAPED, reshapes

__all__ = [
    "MAX_DEPTH",
    "MAX_ITEMS",
    "MAX_MESSAGE_BYTES",
    "MAX_NAME_LENGTH",
    "MAX_SEGMENT_LENGTH",
    "SHAPED",
    "Decoded",
    "Decoder",
    "Filtered",
    "Reason",
    "RegistryUnavailable",
    "Rejection",
    "reshapes",
]
