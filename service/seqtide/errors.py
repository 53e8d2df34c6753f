"""The errors that users see. Each is one line that names the cause and the fix."""


class SeqtideError(Exception):
    """Work could not be done or could not go on."""

    exit_code = 1


class InputError(SeqtideError, ValueError):
    """A file, an event or a setting is not valid."""

    exit_code = 2


class ShardLost(SeqtideError):
    """A Ray actor that held some customers is gone."""


class UncheckedError(SeqtideError):
    """A tick could be neither confirmed nor refuted."""

    exit_code = 3
