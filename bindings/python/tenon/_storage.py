"""Device memory that orders the streams which use it."""

from tenon import _native
from tenon._device import Stream
from tenon._errors import InvalidArgumentError


class Storage:
    """The memory behind a tensor and its views.

    A stream that reads it waits for the last one that wrote it, and a stream that writes it waits
    for its readers too. Work that stays on one stream waits for nothing.
    """

    __slots__ = ("device", "memory", "readers", "size", "writable", "writer")

    def __init__(
        self, memory: _native.Handle, size: int, stream: Stream, *, writable: bool = True
    ) -> None:
        self.memory = memory
        self.size = size
        self.device = stream.device
        self.writable = writable
        self.writer = stream
        self.readers: tuple[Stream, ...] = ()

    @classmethod
    def allocate(cls, size: int, stream: Stream) -> "Storage":
        memory = _native.memory_allocate(stream.device._handle, stream._handle, size)
        return cls(memory, size, stream)

    def before_read(self, stream: Stream) -> None:
        if stream is not self.writer and stream not in self.readers:
            stream.wait(self.writer.record())
            self.readers += (stream,)

    def before_write(self, stream: Stream) -> None:
        if not self.writable:
            raise InvalidArgumentError("the tensor shares a read-only array, and cannot be written")
        for other in (self.writer, *self.readers):
            if other is not stream:
                stream.wait(other.record())
        self.writer = stream
        self.readers = ()

    def before_sharing(self) -> None:
        """Waits on the host, which may then read and write the memory."""
        for stream in (self.writer, *self.readers):
            stream.synchronize()
