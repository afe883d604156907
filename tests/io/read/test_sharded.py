"""The stages of the sharded import, run one after another, against the import in memory."""

import gzip

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pytest
from fsspec.implementations.local import LocalFileSystem

from cutset.core.blocks import exchange
from cutset.core.blocks.exchange import MemoryScratch, TaskIO
from cutset.core.blocks.stages import Stages
from cutset.core.errors import CutsetError, InputError, LimitError
from cutset.core.executor import Context, InlineExecutor, Stop
from cutset.core.graph.id_codes import IdCodes
from cutset.core.graph.ids import number_ids
from cutset.io import ReadLimits, ReadOptions, import_graph, load_graph, save_graph
from cutset.io.read.formats import parquet_and_arrow
from cutset.io.read.sharded import spilling
from cutset.io.read.sharded.finishing import finish
from cutset.io.read.sharded.merging import GraphFolder, merge_spilled
from cutset.io.read.sharded.spilling import SpillLimits, spill
from cutset.io.read.sources import source
from cutset.io.stored_graph import GraphFiles
from tests.io.read.writers import saved, write_table

DISK = LocalFileSystem()


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 300)
    monkeypatch.setattr(parquet_and_arrow, "_BLOCK_ROWS", 23)


def in_shards(path, options, vertices, target, spill_limits=SpillLimits(40, 1e9), limits=ReadLimits()):  # noqa: B008
    stages = Stages(InlineExecutor(Context.without_graph()), MemoryScratch())
    folder, listing = GraphFolder(DISK, str(target)), vertices and (vertices, "vertices.csv")
    spilled = spill(
        path, path.name, options, limits, listing, TaskIO(stages.scratch, "read", Stop()), spill_limits
    )
    return stages.one(finish, folder, spilled, merge_spilled(stages, folder, spilled, 3, 1e9))[1]


def in_memory(path, options, vertices, target):
    graph, report = import_graph(
        path, options, filename=path.name, vertices=vertices, vertices_filename="vertices.csv"
    )
    save_graph(graph, DISK, str(target))
    return report


def outcome(importer, path, options, vertices, target):
    try:
        report = importer(path, options, vertices, target)
    except CutsetError as error:
        return type(error), str(error)
    graph, size = load_graph(DISK, str(target)), GraphFiles(DISK, str(target)).size
    assert size == graph.size
    arrays = [array.tolist() for array in (*graph.adjacency, graph.loops, graph.ids)]
    return report, graph.vertices.schema, graph.vertices.to_pydict(), arrays, graph.merging, size


def same_both_ways(path, vertices=None, **options):
    """Return the report, or the error's type, after checking that both imports give the same."""
    given = path, ReadOptions(**options), vertices
    expected = outcome(in_memory, *given, path.parent / "whole")
    assert outcome(in_shards, *given, path.parent / "shards") == expected
    return expected[0]


def random_table(random):
    def choose(*choices):
        return choices[random.integers(len(choices))]

    order = choose(3, 30, 200)
    ends = random.integers(order, size=(choose(1, 50, 400), 2))
    weights = choose(np.ones(len(ends)), random.integers(3, size=len(ends)) / 2, random.random(len(ends)))
    if (mirroring := choose("no", "no", "all", "nearly")) != "no":
        ends = np.unique(np.sort(ends), axis=0)
        links = np.flatnonzero(ends[:, 0] != ends[:, 1])[mirroring == "nearly" :]
        ends, weights = np.vstack([ends, ends[links, ::-1]]), np.append(weights[: len(ends)], weights[links])
    names = choose(
        np.arange(order),
        random.integers(-(2**63), 2**63 - 1, order),
        random.integers(2**64 - 1, size=order, dtype=np.uint64),
        np.array([f"v{number}é" for number in range(order)]),
        np.array([*map(str, range(order - 1)), "007"]),
    )
    columns = {"source": names[ends[:, 0]], "target": names[ends[:, 1]]}
    if choose(True, False):
        columns["weight"] = weights
    if choose(True, False, False, False):
        columns["type"] = random.choice(
            choose(["Directed", "Undirected"], ["Undirected"], ["->", "<-"]), len(ends)
        )
    return pa.table(columns).take(random.permutation(len(ends))), names


@pytest.mark.parametrize("seed", range(150))
def test_a_random_table_gives_the_same_graph_and_report(seed, tmp_path):
    random = np.random.default_rng(seed)
    table, names = random_table(random)
    path = write_table(
        table, tmp_path, ("parquet", "parts.parquet", "arrow", "csv", "csv.gz", "txt")[seed % 6]
    )
    options = [{}, {}, {"directed": True}, {"directed": False}, {"bipartite": True}][random.integers(5)]
    options |= {"duplicates": [None, None, None, "sum", "max", "mean", "error"][random.integers(7)]}
    options |= {"weighted": [*[None] * 6, True, False][random.integers(8)]}
    vertices = None
    if random.random() < 0.25:
        rows = "".join(f"{name},row,{number}\n" for number, name in enumerate([*names[::2], 99999]))
        vertices = saved(tmp_path, "vertices.csv", "id,side,rank\n" + rows)
    same_both_ways(path, vertices, **options)


PATH = "".join(f"{number},{number + 1}\n" for number in range(300))
WORDS = "".join(f"n{number},n{number + 1}\n" for number in range(300))
DOUBTFUL = "source;target;weight\n" + "".join(f"{number};{number + 1};1,234\n" for number in range(300))


@pytest.mark.parametrize(
    ("text", "fails"),
    [
        pytest.param(f"source,target\n{PATH}7,\n{PATH},8\n", True, id="missing ids"),
        pytest.param(f"source,target\n{PATH}1,2,3\n{PATH}", True, id="a wide row"),
        pytest.param(
            "source,target,weight\n" + "1,2,1\n" * 200 + "1,3,-1\n1,4,1\n" * 90, True, id="negative"
        ),
        pytest.param("source,target,weight\n" + "1,2,1e306\n" * 100, True, id="too heavy"),
        pytest.param("source,target\n", True, id="only a header"),
        pytest.param(f"301,300\n{PATH}", True, id="counts or an edge"),
        pytest.param(f"299,300\n{PATH}", False, id="not counts"),
        pytest.param(f"left,right\n{WORDS}", True, id="a header or an edge"),
        pytest.param(f"left,right\n{WORDS}n4,right\n", False, id="the first row recurs"),
        pytest.param(f"node1,node2\n{WORDS}n4,node2\n", False, id="a header that recurs as an id"),
        pytest.param(f"{PATH}N1,n1\n", False, id="text after numbers"),
        pytest.param(DOUBTFUL, True, id="two readings"),
        pytest.param(f"{DOUBTFUL}1;5;0,5\n", False, id="a late decimal comma"),
        pytest.param("% asym\n% 900 300 300\n" + PATH.replace(",", " "), False, id="konect"),
        pytest.param("# Directed graph\n" + PATH, False, id="snap"),
        pytest.param("".join(f"acme,{row}\n" for row in WORDS.split()), False, id="a tenant first"),
        pytest.param(f"{PATH}7,NA\n{PATH}8,NA\n", True, id="marks for missing ids"),
        pytest.param(f"{PATH}7,1e+02\n", False, id="an exponent"),
        pytest.param("% bip\n" + PATH.replace(",", " "), False, id="konect bipartite"),
        pytest.param("".join(f"{n} {n + 1} {{'weight': 2}}\n" for n in range(99)), False, id="networkx"),
        pytest.param("source,target,weight\n" + "1,2,0\n" * 99, False, id="no edges"),
    ],
)
def test_text_is_judged_in_the_same_way(text, fails, tmp_path):
    assert (same_both_ways(saved(tmp_path, "graph.csv", text)) is InputError) == fails


def test_bad_rows_of_a_folder_are_counted_across_its_parts(tmp_path):
    table = pa.table({"source": [*range(99), None, None], "target": range(101)})
    path = write_table(table, tmp_path, "parts.parquet")
    with pytest.raises(InputError, match=r"row 34: the row has no source \(2 such rows\)"):
        in_shards(path, ReadOptions(), None, tmp_path / "shards")


def test_a_star_is_cut_into_even_ranges(tmp_path):
    path = write_table(pa.table({"source": [0] * 2000, "target": range(2000)}), tmp_path, "parquet")
    in_shards(path, ReadOptions(), None, tmp_path / "shards", SpillLimits(200, 1e9))
    files = GraphFiles(DISK, str(tmp_path / "shards"))
    assert len(files.files) == 10
    assert max(file.edges for file in files.files) < 260
    assert np.concatenate([block.target for block in files.edges(150, 1234)]).tolist() == list(
        range(150, 1234)
    )
    assert len(list((tmp_path / "shards").iterdir())) == 11


def test_reverse_arcs_are_cut_into_even_ranges_too(tmp_path):
    kinds = ["Directed", *["Undirected"] * 1999]
    path = write_table(
        pa.table({"source": range(1, 2001), "target": [0] * 2000, "type": kinds}), tmp_path, "csv"
    )
    in_shards(path, ReadOptions(), None, tmp_path / "shards", SpillLimits(200, 1e9))
    sizes = [file.edges for file in GraphFiles(DISK, str(tmp_path / "shards")).files]
    assert sum(sizes) == 3999 and max(sizes) < 260


def test_limits_hold(tmp_path, monkeypatch):
    path = saved(tmp_path, "graph.csv.gz", gzip.compress(PATH.encode()))
    given = path, ReadOptions(), None, tmp_path / "shards"
    with pytest.raises(LimitError, match="301 vertices are more than the limit of 300"):
        in_shards(*given, limits=ReadLimits(max_vertices=300))
    with pytest.raises(LimitError, match="unpacks to more than the limit"):
        in_shards(*given, limits=ReadLimits(max_decompressed_bytes=1000))
    with pytest.raises(LimitError, match=r"vertices alone need over .* give the workers more memory"):
        in_shards(*given, SpillLimits(40, 1000))
    monkeypatch.setattr(spilling, "_MOST_PENDING_ROWS", 100)
    with pytest.raises(InputError, match=r"two readings in the first \d+ rows; set --decimal"):
        in_shards(saved(tmp_path, "graph.csv", DOUBTFUL), *given[1:])


def test_a_full_disk_is_not_blamed_on_the_file(tmp_path):
    path = write_table(pa.table({"source": range(99), "target": range(99)}), tmp_path, "parquet")
    with pytest.raises(OSError, match="Not a directory"):
        in_shards(path, ReadOptions(), None, path / "shards")


@pytest.mark.parametrize("text_from", [None, 5])
def test_streamed_ids_are_numbered_as_held_ones_are(text_from):
    chunks = list(map(pa.array, np.random.default_rng(0).integers(-150_000, 150_000, (8, 70_000)) * 7919))
    if text_from:
        chunks[text_from] = chunks[text_from].cast(pa.string())
    table = IdCodes()
    codes = [table.encode(chunk) for chunk in chunks]
    (ids, rank), (expected_ids, expected) = table.finish(), number_ids(chunks)
    assert ids.equals(expected_ids)
    assert np.array_equal(rank[np.array(codes)], expected)


@pytest.mark.parametrize("names", [("source", "target"), ("target", "source")])
def test_negative_and_unsigned_ids_of_the_same_bits_stay_apart(tmp_path, names):
    columns = [pa.array([-1, 5]), pa.array([2**64 - 1, 7], pa.uint64())]
    path = write_table(pa.table(columns, names=names), tmp_path, "parquet")
    assert same_both_ways(path).loops == 0
    assert import_graph(path)[0].ids.tolist() == ["-1", "18446744073709551615", "5", "7"]


WORDS = pa.array(["a", None, "b"]).dictionary_encode()
ATTRIBUTES = {
    "dictionary": WORDS,
    "list of dictionary": pa.ListArray.from_arrays([0, 1, 1, 3], WORDS),
    "struct of dictionary": pa.StructArray.from_arrays([WORDS], ["word"]),
    "map of dictionary": pa.MapArray.from_arrays([0, 1, 1, 3], pa.array(["x", "y", "z"]), WORDS),
    "dictionary of numbers": pa.array([1, 2, 1]).dictionary_encode(),
    "null": pa.nulls(3),
    "boolean": pa.array([True, None, False]),
    "half float": pa.array(np.ones(3, np.float16)),
    "decimal": pa.array([1, 2, None], pa.decimal128(9, 2)),
    "bytes": pa.array([b"\xff", b"", None]),
    "string view": pa.array(["a", "b" * 20, None], pa.string_view()),
    "uuid": pa.array([bytes(16), None, bytes(16)], pa.uuid()),
    "timestamp": pa.array([1, 2, None], pa.timestamp("ms", "UTC")),
    "date": pa.array([1, 2, None], pa.date32()),
    "duration": pa.array([1, 2, None], pa.duration("s")),
    "fixed list": pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.int8(), 2)),
    "large list": pa.array([["a"], [], None], pa.large_list(pa.string())),
}


@pytest.mark.parametrize("kind", ATTRIBUTES)
def test_an_attribute_of_any_type_passes_through_the_scratch_files(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(exchange, "_TABLE_ROWS_PER_RECORD", 2)
    vertices = tmp_path / "vertices.arrow"
    pyarrow.feather.write_feather(pa.table({"id": [3, 1, 2], "value": ATTRIBUTES[kind]}), vertices)
    report = same_both_ways(saved(tmp_path, "edges.csv", "source,target\n1,2\n2,3\n"), vertices)
    assert report.vertex_attributes == ["value"]
