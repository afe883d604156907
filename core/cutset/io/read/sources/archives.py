"""Finding the graph in a zip or tar archive, among the files that are published beside one."""

import re
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import PurePosixPath
from typing import IO

from cutset.core.errors import InputError, LimitError
from cutset.io.read.registry import FORMATS
from cutset.io.read.sources.non_graph_names import LABELS, PROSE
from cutset.io.text.messages import listed, shown

TAR_HEADER_BYTES = 512
_MAX_TAR_ENTRIES = 10_000
_CLUTTER = re.compile(r"(^|/)(\.(?!\.?/)[^/]*$|__MACOSX/|_SUCCESS$|Thumbs\.db$|desktop\.ini$)")


def is_tar(start: bytes) -> bool:
    return start[257:265].startswith((b"ustar\0", b"ustar  \0"))


def choose_member(kind: str, names: Sequence[str]) -> tuple[int, list[str]]:
    """Return which of an archive's files is the graph, and a note if others are passed over."""
    files = [name for name in names if not _CLUTTER.search(name)] or list(names)
    graphs = [name for name in files if not PROSE.fullmatch(PurePosixPath(name).name)]
    if len(files) == 1:
        graphs = files
    elif len(graphs) <= 100:
        paths = [PurePosixPath(name) for name in graphs]
        graphs = [
            name
            for name, path in zip(graphs, paths, strict=True)
            if not any(_accompanies(path, other) for other in paths if other != path)
        ]
    if not graphs:
        raise InputError(f"the {kind} archive holds no graph" + (f", only {listed(files)}" if files else ""))
    if len(graphs) > 1:
        raise InputError(
            f"a {kind} archive must hold one graph, and this one holds {len(graphs):,} files that may be: "
            f"{listed(graphs)}; unpack it, and name the file or the folder to read"
        )
    others = [name for name in files if name != graphs[0]]
    notes = [f"read {shown(graphs[0])} from the archive, and passed over {listed(others)}"] if others else []
    return names.index(graphs[0]), notes


def _accompanies(file: PurePosixPath, graph: PurePosixPath) -> bool:
    """Whether a file's name says that it describes the graph beside it, or its vertices."""
    if file.parent != graph.parent:
        return False
    if (labels := LABELS.fullmatch(file.name)) and graph.name.startswith(f"{labels[1]}."):
        return not LABELS.fullmatch(graph.name)
    if graph.name.startswith("out."):  # KONECT
        return file.name.startswith(("meta.", "ent.", "rel."))
    if graph.name == f"{graph.parent.name}.mtx" and re.match(
        r"_[A-Za-z]", file.name.removeprefix(graph.stem)
    ):
        return True  # SuiteSparse
    if file.stem != graph.stem or file.suffix in (".csv", ".tsv"):
        return False
    # Newman's collection describes NAME.gml in NAME.txt, and Network Repository has files such as NAME.nodes.
    is_graph = any(graph.suffix in format.suffixes for format in FORMATS.values())
    is_table = graph.suffix in (*FORMATS["csv"].suffixes, ".parquet", ".xlsx", ".json", ".jsonl")
    return is_graph and (
        file.suffix.startswith((".node", ".types")) or (file.suffix == ".txt" and not is_table)
    )


@contextmanager
def open_tar_member(archive: IO[bytes]) -> Iterator[tuple[tarfile.TarInfo, IO[bytes], list[str]]]:
    """Give the graph's entry in a tar archive, its content, and any note. Links are never followed."""
    try:
        with tarfile.open(fileobj=archive, mode="r:", errors="replace") as tar:
            entries = list(islice(tar, _MAX_TAR_ENTRIES + 1))
            if len(entries) > _MAX_TAR_ENTRIES:
                raise LimitError(f"the tar archive has more than the limit of {_MAX_TAR_ENTRIES:,} entries")
            # `tarfile` takes a damaged header for the end of the archive, where there are only zeros.
            archive.seek(tar.offset)
            if any(archive.read(TAR_HEADER_BYTES)):
                raise tarfile.ReadError("a header is damaged")
            files = [entry for entry in entries if entry.isfile()]
            index, notes = choose_member("tar", [entry.name for entry in files])
            content = tar.extractfile(files[index])
            assert content is not None
            yield files[index], content, notes
    except tarfile.TarError as error:
        raise InputError(f"the tar archive is truncated or corrupt ({error})") from error
