"""Archives as collections of graphs publish them."""

import gzip
import io
import tarfile
import zipfile

import pytest

from cutset.core.errors import InputError, LimitError
from cutset.io import ReadLimits, import_graph
from tests.io.read.writers import saved

EDGES = b"1 2\n2 3\n"
GML = b"graph [ node [id 1] node [id 2] node [id 3] edge [source 1 target 2] edge [source 2 target 3] ]"
MTX = b"%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 2\n"


def packed(kind, files):
    file = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
    else:
        with tarfile.open(fileobj=file, mode=f"w:{kind.partition('.')[2]}") as archive:
            for name, content in files.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    return file.getvalue()


@pytest.mark.parametrize("kind", ["zip", "tar", "tar.gz", "tar.bz2", "tar.xz"])
@pytest.mark.parametrize(
    ("name", "content", "beside"),
    [
        ("./g.txt", EDGES, ["./._g.txt", "./.DS_Store"]),
        ("g.edges", EDGES, ["readme.html", "g.node_labels", "LICENSE"]),
        ("a-b/out.a-b", EDGES, ["a-b/README.a-b", "a-b/meta.a-b", "a-b/ent.a-b.person.name"]),
        ("g.gml", GML, ["g.txt"]),
        ("g/g.mtx", MTX, ["g/g_coord.mtx", "g/g_nodename.txt"]),
        ("data/g.txt", EDGES, ["data/g.labels.txt", "README.txt"]),
    ],
)
def test_the_graph_is_found_among_its_companions(tmp_path, kind, name, content, beside):
    archive = packed(kind, dict.fromkeys(beside, b"7 8\n") | {name: content})
    graph, report = import_graph(saved(tmp_path, "download", archive))
    assert (graph.ids.tolist(), graph.size.edges) == ([1, 2, 3], 2) and report.compression.startswith(
        kind[:3]
    )
    assert any("passed over" in note for note in report.notes) != name.startswith(".")


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["a.csv", "b.csv", "README"], "2 files that may be: 'a.csv', 'b.csv'"),
        (["g.csv", "g.txt"], "2 files"),
        (["README.md", "paper.pdf"], "holds no graph"),
    ],
)
def test_an_archive_without_one_clear_graph_is_refused(read_file, kind, names, cause):
    with pytest.raises(InputError, match=cause):
        read_file("download", packed(kind, dict.fromkeys(names, EDGES)))


def test_a_tar_archive_may_hold_a_compressed_file_but_must_be_whole_and_within_the_limits(read_file):
    assert read_file("g.tar", packed("tar", {"g.txt.gz": gzip.compress(EDGES)})).size.edges == 2
    with pytest.raises(InputError, match="tar archive is truncated"):
        read_file("g.tar", packed("tar", {"g.txt": EDGES * 1000})[:4000])
    with pytest.raises(InputError, match="a header is damaged"):
        read_file("g.tar", packed("tar", {"a.txt": EDGES, "b.txt": EDGES}).replace(b"b.txt", b"c.txt"))
    for files in ({"g.txt": EDGES * 10_000}, {"g.txt.gz": gzip.compress(EDGES * 10_000)}):
        with pytest.raises(LimitError, match="20,000 bytes"):
            read_file("g.tgz", packed("tar.gz", files), limits=ReadLimits(max_decompressed_bytes=20_000))
