"""The exceptions for the protocol's status codes."""


class Error(Exception):
    """A failure of the daemon, or of the connection to it."""


class InvalidArgumentError(Error, ValueError):
    """The job is wrong, or its data is, as with an index out of range."""


class NotFoundError(Error, LookupError):
    """The daemon does not hold an array that the job needs, as after a restart."""


class ResourceExhaustedError(Error, MemoryError):
    """The job is past a limit, or needs more memory than there is."""


class DeadlineExceededError(Error, TimeoutError):
    """The job did not end within its timeout."""


class UnavailableError(Error, ConnectionError):
    """No daemon answers, it was lost during the call, or the connection is closed."""


class TlsError(Error, ConnectionError):
    """The client and a remote daemon do not trust each other's certificates."""


class PermissionDeniedError(Error, PermissionError):
    """This user may not use the daemon."""


class UnauthenticatedError(PermissionDeniedError):
    """The daemon does not know the client's token, or wants a token or a certificate."""


_BY_CODE: dict[int, type[Error]] = {
    3: InvalidArgumentError,
    4: DeadlineExceededError,
    5: NotFoundError,
    7: PermissionDeniedError,
    8: ResourceExhaustedError,
    14: UnavailableError,
    16: UnauthenticatedError,
}


def from_status(code: int, message: str) -> Error:
    return _BY_CODE.get(code, Error)(message)
