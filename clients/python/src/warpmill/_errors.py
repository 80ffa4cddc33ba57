"""The exceptions for the protocol's status codes."""


class Error(Exception):
    """A failure of the daemon, or of the connection to it."""


class InvalidArgumentError(Error, ValueError):
    """The job is wrong, or its data is, as with an index out of range."""


class NotFoundError(Error, LookupError):
    """The daemon does not hold an array that the job needs."""


class ResourceExhaustedError(Error, MemoryError):
    """The job is past a limit, or needs more memory than there is."""


class DeadlineExceededError(Error, TimeoutError):
    """The job did not end within its timeout."""


class UnavailableError(Error, ConnectionError):
    """No daemon answers, or the connection is closed."""


class PermissionDeniedError(Error, PermissionError):
    """This user may not use the daemon."""


_BY_CODE: dict[int, type[Error]] = {
    3: InvalidArgumentError,
    4: DeadlineExceededError,
    5: NotFoundError,
    7: PermissionDeniedError,
    8: ResourceExhaustedError,
    14: UnavailableError,
    16: PermissionDeniedError,
}


def from_status(code: int, message: str) -> Error:
    return _BY_CODE.get(code, Error)(message)
