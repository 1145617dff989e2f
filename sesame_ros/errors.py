"""The one exception type that users see, and the codes that travel in an Answer."""

from enum import IntEnum


class ErrorCode(IntEnum):
    NONE = 0
    NO_IMAGE = 1
    STALE_IMAGE = 2
    BAD_IMAGE = 3
    BAD_QUERY = 4
    NOT_ACTIVE = 5
    BUSY = 6
    TIMEOUT = 7
    CANCELLED = 8
    OUT_OF_MEMORY = 9
    MODEL_ERROR = 10


class SesameError(Exception):
    """A failure whose message names its cause, fit to show without a traceback."""

    def __init__(self, message: str, code: ErrorCode = ErrorCode.MODEL_ERROR) -> None:
        super().__init__(message)
        self.code = code


class DataError(SesameError):
    """A dataset, bag, preset or recipe that cannot be used as it is."""


def as_sesame_error(error: Exception) -> SesameError:
    """Give any failure an error code."""
    if isinstance(error, SesameError):
        return error
    # torch's CPU allocator raises a plain RuntimeError, so only the text tells.
    signs = ("out of memory", "can't allocate memory", "cannot allocate memory")
    if isinstance(error, MemoryError) or any(sign in str(error).lower() for sign in signs):
        return SesameError(f"out of memory: {error}", ErrorCode.OUT_OF_MEMORY)
    return SesameError(f"{type(error).__name__}: {error}")
