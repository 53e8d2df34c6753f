"""Fetching schemas from a Schema Registry."""

from seqtide.errors import SeqtideError


class RegistryUnavailable(SeqtideError):
    """A schema is needed and cannot be had now. The records are not at fault, so wait and ask again."""
