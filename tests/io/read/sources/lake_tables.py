"""Writing tables as lakes hold them."""

import json
import struct
import zlib
from base64 import b85encode
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq

_TO_Z85 = str.maketrans(
    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~",
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#",
)


def put(folder, files):
    """Write text, bytes, or a dict of columns as Parquet, under each name."""
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            pq.write_table(pa.table(content), path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def commit(table, *actions):
    """Add a version to a Delta table's log."""
    log = table / "_delta_log"
    (log / f"{len(list(log.glob('*.json'))):020}.json").write_text("\n".join(map(json.dumps, actions)))


def first_added(table):
    lines = (table / "_delta_log" / f"{0:020}.json").read_text().splitlines()
    return next(action["add"] for action in map(json.loads, lines) if "add" in action)


def delete_by_vector(table, rows, *, inline=False, prefix="ab"):
    """Delete rows of a Delta table's first file as Spark does. `deltalake` reads vectors, and writes none."""
    roaring = struct.pack(f"<IIHHI{len(rows)}H", 12346, 1, 0, len(rows) - 1, 16, *rows)
    bitmap, name = struct.pack("<IQI", 1681511377, 1, 0) + roaring, uuid4()
    vector = {"sizeInBytes": len(bitmap), "cardinality": len(rows)}
    if inline:
        vector |= {
            "storageType": "i",
            "pathOrInlineDv": b85encode(bitmap, pad=True).decode().translate(_TO_Z85),
        }
    else:
        content = b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
        put(table, {f"{prefix}/deletion_vector_{name}.bin": content})
        encoded = prefix + b85encode(name.bytes).decode().translate(_TO_Z85)
        vector |= {"storageType": "u", "pathOrInlineDv": encoded, "offset": 1}
    added = first_added(table)
    commit(
        table,
        {"remove": {"path": added["path"], "dataChange": True}},
        {"add": added | {"deletionVector": vector}},
    )
