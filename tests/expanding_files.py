"""Small files that unpack to far more than their size suggests."""

import gzip
import io
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from openpyxl import Workbook

LONG = "x" * 100_000
EDGE, PARTITION = ("source", "target"), ("vertex", "community")


def parquet(table, **options):
    pq.write_table(table, file := io.BytesIO(), compression="zstd", store_schema=False, **options)
    return file.getvalue()


def arrow(table, new=pa.ipc.new_file, compression="zstd"):
    with new(
        file := io.BytesIO(), table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)
    ) as writer:
        writer.write_table(table)
    return file.getvalue()


def counting(rows, names):
    """Two columns of rising numbers, in Parquet's delta encoding."""
    table = pa.table([np.arange(rows), np.arange(rows) // 100], names)
    return parquet(table, use_dictionary=False, column_encoding="DELTA_BINARY_PACKED")


def repeating(rows, names, text=LONG):
    """Two dictionary columns. The first row is short, and every other has `text`."""
    cells = pa.DictionaryArray.from_arrays(np.arange(rows).clip(0, 1).astype(np.int32), ["a", text])
    return pa.table([cells] * 2, names)


def prefixed(rows, names):
    """Values that each take all of the one before as their prefix."""
    table = pa.table([pa.chunked_array([[LONG] * 10] * (rows // 10))] * 2, names)
    return parquet(table, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY")


def views(rows, names):
    """Views that all point at one value."""
    one = pa.array([LONG[:5000]], pa.string_view())
    pointers = pa.py_buffer(one.buffers()[1].to_pybytes()[:16] * rows)
    cells = pa.Array.from_buffers(pa.string_view(), rows, [None, pointers, one.buffers()[2]])
    return arrow(pa.table([cells] * 2, names))


def declaring(count):
    """Return, by name, a file of each format whose header declares so many vertices."""
    np.savez(npz := io.BytesIO(), format="coo", shape=(count, count), row=[0], col=[1], data=[1.0])
    return {
        "g.mtx": f"%%MatrixMarket matrix coordinate pattern general\n{count} {count} 1\n1 2\n",
        "g.metis": f"{count} 1\n2\n1\n",
        "g.net": f"*Vertices {count}\n*Edges\n1 2\n",
        "g.col": f"p edge {count} 1\ne 1 2\n",
        "g.dl": f"dl n={count} format=edgelist1\ndata:\n1 2\n",
        "g.npz": npz.getvalue(),
    }


def one_line(megabytes):
    return gzip.compress(b"source,target\n1,2\n3,") + gzip.compress(b"x" * 2**20) * megabytes


def long_default(vertices):
    key = f'<key id="k" for="node" attr.name="note"><default>{LONG}</default></key>'
    nodes = "".join(f'<node id="{number}"/>' for number in range(vertices))
    return f'<graphml>{key}<graph edgedefault="undirected">{nodes}</graph></graphml>'


def long_first_word(neighbours, between):
    return f"{LONG[:16_000]}{between}{' b' * neighbours}\n"


def shared_text(rows):
    """A workbook whose cells all refer to one long text."""
    Workbook().save(empty := io.BytesIO())
    space = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    row = '<row><c t="s"><v>0</v></c><c t="s"><v>0</v></c></row>'
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    with (
        zipfile.ZipFile(empty) as book,
        zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as copy,
    ):
        members = {name: book.read(name).decode() for name in book.namelist()}
        members["xl/worksheets/sheet1.xml"] = (
            f"<worksheet {space}><sheetData>{row * rows}</sheetData></worksheet>"
        )
        members["xl/sharedStrings.xml"] = f"<sst {space}><si><t>{LONG[:16_000]}</t></si></sst>"
        members["[Content_Types].xml"] = members["[Content_Types].xml"].replace(
            "</Types>", f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/></Types>'
        )
        for name, content in members.items():
            copy.writestr(name, content)
    return file.getvalue()
