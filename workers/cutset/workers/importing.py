"""The task that turns an uploaded file or a source into a stored graph."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import get_ident
from typing import Any

from cutset.core.errors import InputError, LimitError
from cutset.core.graph import Graph
from cutset.io import ImportReport, import_graph, save_graph
from cutset.workers.communities import cut_out
from cutset.workers.graph_cache import release_graph
from cutset.workers.orders import Imported, ImportOrder, Outside, Part, Piece, Upload
from cutset.workers.roots import under_roots
from cutset.workers.running import Watch, worker_folder
from cutset.workers.storage import is_local, locate

_BLOCK_BYTES = 2**23


def import_one(order: ImportOrder, watch: Watch) -> Imported:
    origin = order.origin
    graph, report = (cut_out(origin), None) if isinstance(origin, Part) else _read(order, origin)
    watch.stop.check()
    save_graph(graph, *order.store.locate(order.location))
    return Imported(graph.size, report)


def _read(order: ImportOrder, origin: Upload | Outside) -> tuple[Graph, ImportReport]:
    release_graph()
    vertices, vertices_name = None, None
    with _empty_folder() as folder:
        if isinstance(origin, Outside):
            path = _fetch_source(order, origin, folder / "graph")
            filename = origin.uri.rstrip("/").rpartition("/")[2]
        else:
            path, filename = (
                _fetch_piece(order, origin, origin.graph, folder / "graph"),
                origin.graph.filename,
            )
            if origin.vertices is not None:
                vertices = _fetch_piece(order, origin, origin.vertices, folder / "vertices")
                vertices_name = origin.vertices.filename
        return import_graph(
            path,
            order.options,
            filename=filename,
            limits=order.limits,
            vertices=vertices,
            vertices_filename=vertices_name,
        )


@contextmanager
def _empty_folder() -> Iterator[Path]:
    """Lend this thread's folder. Making and removing one costs a tenth of a small import."""
    folder = worker_folder() / f"import-{get_ident()}"
    folder.mkdir(exist_ok=True)
    try:
        yield folder
    finally:
        for path in folder.iterdir():
            (shutil.rmtree if path.is_dir() else os.unlink)(path)


def _fetch_piece(order: ImportOrder, upload: Upload, piece: Piece, target: Path) -> Path:
    filesystem, path = order.store.locate(upload.location)
    if is_local(order.store.root) and piece.size == Path(path).stat().st_size:
        return Path(path)
    _copy(filesystem, path, piece.offset, piece.size, target)
    return target


def _fetch_source(order: ImportOrder, source: Outside, target: Path) -> Path:
    """Return a source, which is a file or a folder of Parquet files, on this host's disk."""
    url = under_roots(source.uri, source.roots, setting="CUTSET_SOURCE_ROOTS")
    filesystem, path = locate(url, order.store.options)
    try:
        is_folder = filesystem.info(path)["type"] == "directory"
        files = filesystem.find(path, detail=True) if is_folder else {path: filesystem.info(path)}
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        cause = "it may not be read" if isinstance(error, PermissionError) else "there is no such file"
        raise InputError(f"{source.uri}: {cause}") from error
    if is_local(url):
        # A link inside a folder may lead out of the roots.
        for name in files:
            under_roots(name, source.roots, setting="CUTSET_SOURCE_ROOTS")
        return Path(path)
    if sum(facts["size"] for facts in files.values()) > order.max_source_bytes:
        raise LimitError(f"{source.uri} is over the limit of {order.max_source_bytes:,} bytes")
    for name, facts in files.items():
        inside = Path(name).relative_to(path)
        if ".." not in inside.parts and not name.endswith("/"):
            (target / inside).parent.mkdir(parents=True, exist_ok=True)
            _copy(filesystem, name, 0, facts["size"], target / inside)
    return target


def _copy(filesystem: Any, path: str, offset: int, size: int, target: Path) -> None:
    end = offset + size
    with target.open("wb") as file:
        for start in range(offset, end, _BLOCK_BYTES):
            file.write(filesystem.cat_file(path, start=start, end=min(start + _BLOCK_BYTES, end)))
