"""Join a stream's chunks into lines."""

from gravimeter.parsing.wire import LONGEST_LINE

TAIL = 256  # bytes kept of an endless line's end, where a whole frame may have begun

Damaged = list[tuple[bytes, str]]


class Splitter:
    """A line ends in CR, LF or both."""

    def __init__(self, may_start_midway: bool) -> None:
        self.unended = b""
        self._doubt = "the link opened in the middle of it" if may_start_midway else None

    def split(self, chunk: bytes) -> tuple[list[bytes], Damaged]:
        lines, damaged = (self.unended + chunk).splitlines(), []
        self.unended = b"" if chunk[-1] in b"\r\n" else lines.pop()
        if self._doubt and lines:
            first = lines.pop(0)
            damaged += [(first, self._doubt)] if first else []
            self._doubt = None
        if len(self.unended) > LONGEST_LINE + TAIL:  # it stays too long to pass, but stops growing
            self.unended = self.unended[:LONGEST_LINE] + b"\0" + self.unended[-TAIL:]
        return lines, damaged

    def finish(self) -> Damaged:
        return [(self.unended, "the link closed in the middle of it")] if self.unended else []
