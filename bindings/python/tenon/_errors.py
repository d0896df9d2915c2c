"""An exception for each status of the C ABI. Most are also a built-in one."""


class Error(Exception):
    """Any failure that Tenon reports."""


class InvalidArgumentError(Error, ValueError):
    """The call breaks a stated rule."""


class NotFoundError(Error, LookupError):
    """There is no such device, operator, property, model or file."""


class UnsupportedError(Error, NotImplementedError):
    """A valid request that this device or version cannot serve."""


class OutOfMemoryError(Error, MemoryError):
    """The device or the host is out of memory."""


class OutOfRangeError(Error, IndexError):
    """An index held in data, such as a token id, is out of range."""


class WaitTimeoutError(Error, TimeoutError):
    """A wait ended before the work did. The work goes on."""


class InvalidDataError(Error, ValueError):
    """A file is malformed."""


class DriverError(Error):
    """The driver or the vendor's library failed."""


class DeviceLostError(Error):
    """The device is gone for good."""


class ForkedError(Error):
    """The driver started before this process was forked."""


class InternalError(Error):
    """A fault in Tenon."""


class CommunicatorLostError(Error):
    """A rank is dead, late or out of step. The communicator is of no more use."""


# Indexed by status. The place of success stands for any that is unknown.
BY_STATUS = (
    Error,
    InvalidArgumentError,
    InvalidArgumentError,  # a handle of the wrong kind
    NotFoundError,
    UnsupportedError,
    OutOfMemoryError,
    OutOfRangeError,
    WaitTimeoutError,
    InvalidDataError,
    DriverError,
    DeviceLostError,
    ForkedError,
    InternalError,
    CommunicatorLostError,
)

for _class in BY_STATUS:
    _class.__module__ = "tenon"  # as tracebacks name them
