"""Devices, streams and events."""

import contextlib
import functools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tenon import _native
from tenon._dtypes import DType
from tenon._errors import Error, InvalidArgumentError, OutOfRangeError, WaitTimeoutError
from tenon._operator_cache import operator_cache

# A long wait is made of short ones, between which Python can act on Ctrl-C.
_WAIT_SLICE_SECONDS = 0.1

_once: dict[str, _native.Handle] = {}
_shared_devices: dict[str, "Device"] = {}


def runtime() -> _native.Handle:
    """The process's one runtime. Of threads that race to create it, the first to finish wins."""
    return _once.get("runtime") or _once.setdefault("runtime", _native.runtime_create())


def read_list(handle: _native.Handle, name: str, *properties: str) -> list[tuple[Any, ...]]:
    return [
        tuple(_native.query_item(handle, f"{name}.{field}", index) for field in properties)
        for index in range(_native.query(handle, f"{name}.count"))
    ]


@dataclass(frozen=True)
class DeviceInfo:
    name: str
    driver: str
    kind: str
    description: str
    automatic: bool  # False if it is used only when named


def devices() -> list[DeviceInfo]:
    """Every device, best first."""
    items = read_list(runtime(), "device", "name", "driver", "kind", "description", "automatic")
    return [
        DeviceInfo(name, driver, kind, description, bool(automatic))
        for name, driver, kind, description, automatic in items
    ]


def skipped_drivers() -> dict[str, str]:
    """Why each driver that has no device has none."""
    drivers = read_list(runtime(), "driver", "name", "skipped")
    return {name: reason for name, reason in drivers if reason}


class Device:
    """An open device with a memory pool of its own. `tenon.device` gives a shared one.

    `fallback` lets operators that the device lacks run on the host. Other options are the C ABI's,
    such as `memory_limit`, or the driver's, such as `threads`.
    """

    def __init__(
        self, name: str | None = None, *, fallback: bool = False, **options: int | float | str
    ) -> None:
        self._handle = _native.device_open(runtime(), name or "", options)
        self._compile = operator_cache(self._handle, fallback=fallback)
        self.name: str = self.query("name")
        self.fallback = fallback
        self.stream = Stream(self)  # where work goes when no stream is given

    def __repr__(self) -> str:
        return f"<tenon.Device {self.name}>"

    @property
    def dtypes(self) -> tuple[DType, ...]:
        return tuple(map(_native.dtype_name, self.query("dtypes")))

    def query(self, name: str) -> Any:
        """A property, such as "description" or "memory.peak"."""
        return _native.query(self._handle, name)

    def trim(self) -> None:
        """Gives the pool's unused memory back to the driver."""
        _native.device_trim(self._handle)


def device(name: Device | str | None = None) -> Device:
    """The shared device of that name; with none, of TENON_DEVICE or else the best."""
    if isinstance(name, Device):
        return name
    key = name or ""
    if key not in _shared_devices:
        opened = Device(name)
        _shared_devices[key] = _shared_devices.setdefault(opened.name, opened)
    return _shared_devices[key]


# For functions that have a parameter named `device`.
to_device = device


def explain_sticking(error: OutOfRangeError) -> None:
    error.add_note("The stream keeps this error until its clear_error() is called.")


def _wait(wait_ns: Callable[[int], None], timeout: float | None) -> None:
    if timeout is not None and not timeout >= 0:
        raise InvalidArgumentError(f"the timeout is {timeout}, and must be 0 or more")
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    while True:
        left = max(deadline - time.monotonic(), 0.0)
        try:
            return wait_ns(int(min(left, _WAIT_SLICE_SECONDS) * 1e9))
        except WaitTimeoutError:
            if left <= _WAIT_SLICE_SECONDS:
                raise
        except OutOfRangeError as error:
            explain_sticking(error)
            raise


def _is_done(wait_ns: Callable[[int], None]) -> bool:
    try:
        _wait(wait_ns, 0)
    except WaitTimeoutError:
        return False
    return True


class Stream:
    """Work that runs in order. A failure sticks to it until `clear_error`.

    With `asynchronous`, a device without streams of its own runs the work on a worker thread.
    """

    def __init__(self, device: Device | str | None = None, *, asynchronous: bool = False) -> None:
        self.device: Device = to_device(device)
        self._handle = _native.stream_create(self.device._handle, {"asynchronous": asynchronous})
        self._wait_ns = functools.partial(_native.stream_synchronize, self._handle)

    def __repr__(self) -> str:
        return f"<tenon.Stream on {self.device.name}, {_native.query(self._handle, 'mode')}>"

    def synchronize(self, timeout: float | None = None) -> None:
        """Waits for the work submitted so far, for at most `timeout` seconds."""
        _wait(self._wait_ns, timeout)

    def is_done(self) -> bool:
        return _is_done(self._wait_ns)

    def clear_error(self) -> None:
        """Waits for the work submitted so far, then forgets the stream's failure."""
        with contextlib.suppress(Error):  # Only a wait in slices can end on Ctrl-C.
            self.synchronize()
        _native.stream_clear_error(self._handle)

    def record(self, event: "Event | None" = None) -> "Event":
        """Makes the event, or a new one, name the work submitted so far."""
        event = event or Event(self.device)
        _native.event_record(event._handle, self._handle)
        return event

    def wait(self, event: "Event") -> None:
        """Makes this stream's later work wait for the event."""
        _native.stream_wait_event(self._handle, event._handle)


class Event:
    """A point in a stream's work. One that was never recorded is complete."""

    def __init__(self, device: Device | str | None = None, *, timing: bool = False) -> None:
        self.device = to_device(device)
        self._handle = _native.event_create(self.device._handle, {"timing": timing})
        self._wait_ns = functools.partial(_native.event_synchronize, self._handle)

    def synchronize(self, timeout: float | None = None) -> None:
        _wait(self._wait_ns, timeout)

    def is_done(self) -> bool:
        return _is_done(self._wait_ns)

    def seconds_since(self, start: "Event") -> float:
        """Waits for two timing events, and gives the device's time between them."""
        start.synchronize()
        self.synchronize()
        return _native.event_elapsed(start._handle, self._handle) / 1e9


def choose_stream(device: Device | str | None, stream: Stream | None) -> Stream:
    """The stream if there is one, which must then be the device's; or else the device's own."""
    if stream is None:
        return to_device(device).stream
    if device is not None and stream.device is not to_device(device):
        raise mixed_devices("the stream", stream.device, to_device(device))
    return stream


def mixed_devices(what: str, found: Device, expected: Device) -> InvalidArgumentError:
    other = "a separately opened " if found.name == expected.name else ""
    return InvalidArgumentError(f"{what} is on {other}{found.name}, not on {expected.name}")
