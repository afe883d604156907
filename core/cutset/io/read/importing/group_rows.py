"""One group's share of a table, checked and ready to become a graph, and the file that carries it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from pydantic import BaseModel

from cutset.io.read.builders.vertex_attributes import add_vertices
from cutset.io.read.draft import Draft
from cutset.io.read.sinks import SinkFactory

_FINDINGS = b"cutset.findings"


class Findings(BaseModel, frozen=True):
    """What the pass over the whole table decided, and what it found in this group."""

    bipartite: bool
    directed: bool | None
    id_type: str
    """The type of the ids in every group, so that their results make one table."""
    integer_sides: dict[str, str]
    report_fields: dict[str, Any]
    notes: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class GroupRows:
    rows: int
    batches: Callable[[], Iterable[pa.RecordBatch]]
    """Yields `source` and `target`, with any `weight` and `undirected`."""
    findings: Findings
    vertices: Callable[[], pa.Table | None] = lambda: None
    """Gives any vertex table's rows for this group: the ids, and then the attributes."""

    def draft(self, new_sink: SinkFactory) -> Draft:
        findings = self.findings
        sink = new_sink(bipartite=findings.bipartite)
        for batch in self.batches():
            source, target, *rest = batch.columns
            further = {
                name: cells.to_numpy(zero_copy_only=False)
                for name, cells in zip(batch.schema.names[2:], rest, strict=True)
            }
            sink.add(source, target, further.get("weight"), further.get("undirected"))
            sink.end_block(weights_pending=False)
        draft = sink.finish()
        if (listed := self.vertices()) is not None:
            ids, *attributes = (column.combine_chunks() for column in listed.columns)
            add_vertices(draft, ids, dict(zip(listed.column_names[1:], attributes, strict=True)))
        if draft.ids.type != (kind := pa.type_for_alias(findings.id_type)):
            draft.ids = draft.ids.cast(kind)
        draft.integer_sides = findings.integer_sides
        draft.directed = draft.directed if findings.directed is None else findings.directed
        draft.report_fields |= findings.report_fields
        draft.notes += findings.notes
        draft.warnings += findings.warnings
        return draft

    def write(self, file: IO[bytes], check: Callable[[], None]) -> None:
        """Append the rows to a file as an Arrow stream, and any vertices as a second. `check` may raise."""
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        first = next(batches := iter(self.batches()))
        facts = {_FINDINGS: self.findings.model_dump_json(), "rows": str(self.rows)}
        with pa.ipc.new_stream(file, first.schema.with_metadata(facts), options=options) as writer:
            for batch in chain([first], batches):
                check()
                writer.write_batch(batch)
        if (listed := self.vertices()) is not None:
            with pa.ipc.new_stream(file, listed.schema, options=options) as writer:
                writer.write_table(listed)

    @classmethod
    def read(cls, path: Path) -> "GroupRows":
        """Undo `write`. The rows stay in the file until they are wanted."""
        with pa.OSFile(str(path)) as file:
            facts = pa.ipc.open_stream(file).schema.metadata
        end_of_rows = 0

        def batches() -> Iterator[pa.RecordBatch]:
            nonlocal end_of_rows
            with pa.OSFile(str(path)) as file:
                yield from pa.ipc.open_stream(file)
                end_of_rows = file.tell()

        def vertices() -> pa.Table | None:
            with pa.OSFile(str(path)) as file:
                return pa.ipc.open_stream(file).read_all() if file.seek(end_of_rows) < file.size() else None

        return cls(int(facts[b"rows"]), batches, Findings.model_validate_json(facts[_FINDINGS]), vertices)
