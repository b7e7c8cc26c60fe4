"""The library's statuses as exceptions."""


class Error(RuntimeError):
    """A failure of ck_jit. `status` names its kind, such as "cache_miss"."""

    __module__ = "ck_jit"
    status: str = "internal_error"


class ArgumentError(Error, ValueError):
    """A bad tensor, problem or option. Nothing was launched."""

    __module__ = "ck_jit"
    status = "invalid_argument"


def from_status(status: str, message: str) -> Error:
    error = ArgumentError(message) if status == ArgumentError.status else Error(message)
    error.status = status
    return error
