"""From JSON messages to events, with the rules for names and times that files follow too."""

from seqtide.decoding.decoder import Decoded, Decoder, Filtered
from seqtide.decoding.limits import (
    MAX_DEPTH,
    MAX_ITEMS,
    MAX_MESSAGE_BYTES,
    MAX_NAME_LENGTH,
    MAX_SEGMENT_LENGTH,
)
from seqtide.decoding.registry import RegistryUnavailable
from seqtide.decoding.rejections import Reason, Rejection

__all__ = [
    "MAX_DEPTH",
    "MAX_ITEMS",
    "MAX_MESSAGE_BYTES",
    "MAX_NAME_LENGTH",
    "MAX_SEGMENT_LENGTH",
    "Decoded",
    "Decoder",
    "Filtered",
    "Reason",
    "RegistryUnavailable",
    "Rejection",
]
