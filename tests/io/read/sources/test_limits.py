import gzip
import io
import zipfile

import numpy as np
import pyarrow as pa
import pytest

from cutset.core.errors import LimitError
from cutset.io import ReadLimits
from cutset.io.read.sources import compression
from tests import expanding_files
from tests.io.read.writers import GRAPHML, MTX_BANNER, saved


def npz_declaring(count):
    file = io.BytesIO()
    np.savez(file, format="coo", shape=(count, count), row=[0], col=[1], data=[1.0])
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.graph", f"{10**12} 1\n2\n1\n"),
        ("g.mtx", MTX_BANNER + f"{10**12} {10**12} 1\n1 2 1\n"),
        ("g.net", f"*Vertices {10**12}\n*Edges\n1 2\n"),
        ("g.npz", npz_declaring(10**12)),
    ],
)
def test_a_huge_declared_count_is_refused_before_allocating(read_file, name, text):
    with pytest.raises(LimitError, match="1,000,000,000,000 vertices"):
        read_file(name, text)


def test_unpacking_stops_at_the_limits(read_file, tmp_path, monkeypatch):
    text = b"1 2\n" * 100_000
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("edges.txt", text)
    for data in (gzip.compress(text), file.getvalue()):
        with pytest.raises(LimitError, match="limit of 1,000 bytes"):
            read_file("packed", data, limits=ReadLimits(max_decompressed_bytes=1000))
        with monkeypatch.context() as patch, pytest.raises(LimitError, match="200 times its size"):
            patch.setattr(compression, "_FREE_EXPANSION_BYTES", 1000)
            read_file("packed", data)
    with pytest.raises(LimitError, match="limit of 2"):
        read_file("g.txt", "1 2\n2 3\n", limits=ReadLimits(max_vertices=2))


def test_xml_expands_and_loads_nothing(read_file, tmp_path):
    other = saved(tmp_path, "other.dtd", '<!ENTITY e "loaded">')
    body = GRAPHML.format("", '<node id="c"><data key="k">&e;</data></node>')
    for doctype in ('[<!ENTITY e "x">]', f'[<!ENTITY e SYSTEM "{other}">]', f'SYSTEM "{other}"'):
        with pytest.raises(LimitError, match="entities are not allowed"):
            read_file("g.graphml", f"<!DOCTYPE graphml {doctype}>{body}")


@pytest.mark.parametrize("name", ["g.csv", "g.parquet", "g.graphml"])
def test_an_id_has_a_limit_in_bytes(read_file, name):
    def content(text):
        if name == "g.parquet":
            return expanding_files.parquet(pa.table({"source": ["a"], "target": [text]}))
        return f"source,target\na,{text}\n" if name == "g.csv" else GRAPHML.format("", f'<node id="{text}"/>')

    assert read_file(name, content("é" * 8192))
    with pytest.raises(LimitError, match=r"the id 'é+.* has 16,386 bytes, and the limit is 16,384"):
        read_file(name, content("é" * 8193))
    assert read_file(name, content("é" * 8193), limits=ReadLimits(max_id_bytes=20_000))
