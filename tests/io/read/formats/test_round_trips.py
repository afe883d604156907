import bz2
import gzip
import lzma
import random
import zipfile

import pyarrow as pa
import pytest

from cutset.core import InputError
from cutset.io import import_graph, read_graph
from tests.io.read.writers import DOCUMENTS, NUMBERED, TABLES, WRITERS, Sample, edges_of, saved, undirected
from tests.support import BARBELL

AWKWARD = ["007", "7", "NA", "null", "1.10", "1.1", "#ai", "=1+1", "<b>", str(2**63), "东京", "a, b", "x&y;z"]
WEIGHTED = [(u, v, u + 0.5) for u, v in BARBELL]


def random_sample(seed, vertices, directed):
    generator = random.Random(seed)
    pairs = {tuple(generator.choices(vertices[:-1], k=2)) for _ in range(25)}
    if not directed:
        pairs = {tuple(sorted(pair)) for pair in pairs}
    rows = [
        (*pair, generator.choice([1.0, 2.5, 1e-12, 3e12, round(generator.random(), 9)]))
        for pair in sorted(pairs)
    ]
    generator.shuffle(rows)
    return Sample(vertices, rows, directed)


def expected(sample):
    return {row[:2]: row[2] for row in sample.rows} if sample.directed else undirected(sample.rows)


@pytest.mark.parametrize("name", WRITERS)
def test_random_graphs_come_back(name, tmp_path):
    for seed in range(8):
        if name in NUMBERED:
            vertices = list(range(NUMBERED[name][0], NUMBERED[name][0] + 6 + seed))
        elif seed % 4 < 2:
            vertices = random.Random(seed).sample(range(-50, 10**10), 9)
        else:
            vertices = [*random.Random(seed).sample(AWKWARD, len(AWKWARD)), "alone"]
        sample = random_sample(seed, vertices, directed=seed % 2 == 1 and name != "mesh.graph")
        WRITERS[name](sample, tmp_path / name)
        graph = read_graph(tmp_path / name, **({"directed": sample.directed} if name in TABLES else {}))
        assert edges_of(graph) == expected(sample), seed
        assert graph.directed == sample.directed
        if name not in TABLES:
            assert graph.ids.tolist() == sorted(vertices)


@pytest.mark.parametrize("name", WRITERS)
def test_the_content_tells_the_format_under_any_name(name, tmp_path):
    WRITERS[name](Sample(list(range(6)), WEIGHTED), tmp_path / name)
    graph, _ = import_graph(tmp_path / name, filename="upload")
    assert edges_of(graph) == edges_of(read_graph(tmp_path / name))


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_may_be_packed(name, tmp_path):
    WRITERS[name](Sample(list(range(6)), WEIGHTED), tmp_path / name)
    content, plain = (tmp_path / name).read_bytes(), edges_of(read_graph(tmp_path / name))
    with zipfile.ZipFile(tmp_path / "archive", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"folder/{name}", content)
        archive.writestr(f"__MACOSX/._{name}", b"\0")
    packed = {
        "gzip": (".gz", gzip.compress(content[:9]) + gzip.compress(content[9:])),
        "bz2": (".bz2", bz2.compress(content)),
        "xz": (".xz", lzma.compress(content, preset=0)),
        "zstd": (".zst", pa.compress(content, "zstd", asbytes=True)),
        "zip": (".zip", (tmp_path / "archive").read_bytes()),
    }
    for kind, (suffix, data) in packed.items():
        graph, report = import_graph(saved(tmp_path, name + suffix, data))
        assert (edges_of(graph), report.compression) == (plain, kind)
        with pytest.raises(InputError, match="truncated or corrupt"):
            read_graph(saved(tmp_path, name + suffix, data[:-12]))


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("weight", [-1.0, float("nan"), float("inf")])
def test_bad_weights_are_refused_in_every_format(name, weight, tmp_path):
    cell = str(weight) if name == "book.xlsx" else weight
    WRITERS[name](Sample(list(range(6)), [*WEIGHTED[:-1], (3, 5, cell)]), tmp_path / name)
    with pytest.raises(InputError, match=r"(line|row|item) \d+.*weight.*(\d such|\d of \d)"):
        read_graph(tmp_path / name)


@pytest.mark.parametrize("name", TABLES | DOCUMENTS)
def test_a_zero_weight_keeps_both_vertices(name, tmp_path):
    WRITERS[name](Sample(list(range(8)), [*WEIGHTED, (6, 7, 0.0)]), tmp_path / name)
    graph = read_graph(tmp_path / name)
    assert (graph.order, edges_of(graph)) == (8, undirected(WEIGHTED))


@pytest.mark.parametrize("name", WRITERS)
def test_damage_gives_a_graph_or_a_one_line_error(name, tmp_path):
    WRITERS[name](Sample(list(range(6)), WEIGHTED), tmp_path / name)
    content, generator, refusals = (tmp_path / name).read_bytes(), random.Random(1), 0
    for _ in range(25):
        start = generator.randrange(len(content))
        filler = generator.choice([b"", b'"', b"\0", b"\n", b"-", b"9" * 20, b"]", b"\xff"])
        saved(tmp_path, name, content[:start] + filler + content[start + generator.choice([0, 3, 10**6]) :])
        try:
            import_graph(tmp_path / name, filename="mine")
        except InputError as error:
            refusals += 1
            assert str(error).startswith("mine: ") and "\n" not in str(error)
            assert str(tmp_path) not in str(error)
    assert refusals
