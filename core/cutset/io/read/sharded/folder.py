"""The folder of a graph that is being imported, with what one step leaves for the next."""

from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa
from fsspec import AbstractFileSystem

from cutset.io.stored_graph import GraphFiles


@dataclass(frozen=True)
class Folder:
    filesystem: AbstractFileSystem
    path: str

    def put(self, name: str, table: pa.Table) -> None:
        self.filesystem.makedirs(f"{self.path}/scratch", exist_ok=True)
        with (
            self.filesystem.open(f"{self.path}/scratch/{name}.arrow", "wb") as file,
            pa.ipc.new_stream(file, table.schema) as writer,
        ):
            # Each buffer is copied on its way to a Python file, so none may be large.
            writer.write_table(table, max_chunksize=2**20)

    def get(self, name: str) -> pa.Table:
        return pa.ipc.open_stream(self.filesystem.cat_file(f"{self.path}/scratch/{name}.arrow")).read_all()

    def tidy(self) -> None:
        """Remove what is not part of the finished graph."""
        kept = {"vertices.parquet", *(file.name for file in GraphFiles(self.filesystem, self.path).files)}
        for entry in self.filesystem.ls(self.path, detail=False):
            if entry.rstrip("/").rpartition("/")[2] not in kept:
                with suppress(FileNotFoundError):
                    self.filesystem.rm(entry, recursive=True)
