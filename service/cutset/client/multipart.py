"""A multipart body that opens one file at a time. httpx's own needs them all open at once."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from secrets import token_hex
from typing import Any

from cutset.core.errors import SourceChanging
from cutset.io.read.sources.origins import LocalOrigin
from cutset.io.read.sources.versions import has_changed

BLOCK_BYTES = 2**20
_ESCAPES = str.maketrans({'"': "%22", "\\": "%5C", "\r": "%0D", "\n": "%0A"})


def multipart(parts: Sequence[tuple[str, Path]], on_sent: Callable[[int], None]) -> dict[str, Any]:
    """Return httpx's arguments for named files. `on_sent` gets the bytes sent so far."""
    boundary = token_hex(16)

    def content() -> Iterator[bytes]:
        buffer, sent = bytearray(), 0
        for name, path in parts:
            disposition = f'form-data; name="{name}"; filename="{path.name.translate(_ESCAPES)}"'
            buffer += f"--{boundary}\r\nContent-Disposition: {disposition}\r\n\r\n".encode(errors="replace")
            origin = LocalOrigin(path)
            before = origin.list_files()
            with path.open("rb", buffering=0) as file:
                while block := file.read(BLOCK_BYTES):
                    buffer += block
                    if len(buffer) >= BLOCK_BYTES:
                        yield bytes(buffer)
                        on_sent(sent := sent + len(buffer))
                        buffer.clear()
            # The request then never ends, so the service keeps nothing of it.
            if has_changed(origin, before):
                raise SourceChanging(f"{path}: it changed while it was uploaded; try again once it is whole")
            buffer += b"\r\n"
        yield bytes(buffer) + f"--{boundary}--\r\n".encode()

    return {"content": content(), "headers": {"Content-Type": f"multipart/form-data; boundary={boundary}"}}
