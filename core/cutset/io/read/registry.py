"""The registry of graph formats: how each is recognised, what reads it, and how much memory that takes.

To add a format, write its reader in `formats/` and add an entry to `FORMATS`. The `format` option, the
command's help, the pages' form, detection and the memory estimate all follow from the entry.

Entries name their functions as "module:function", for `pkgutil.resolve_name`, so that listing the formats
imports no reader.
"""

from collections.abc import Callable
from dataclasses import dataclass

ZIP_SIGNATURE = b"PK\x03\x04"

_READERS = "cutset.io.read.formats"
_ESTIMATES = "cutset.io.read.importing.memory_estimate"
_TABLE_SUFFIXES = (".csv", ".tsv", ".edges", ".edgelist", ".el", ".ncol")


@dataclass(frozen=True, kw_only=True)
class FileType:
    """How a kind of file is recognised, once any compression is undone.

    Detection tries these fields in the order given here, each on every entry before the next field.
    """

    zip_members: Callable[[list[str]], bool] | None = None
    """For a format that is a zip archive, a test of the names of the files in it."""
    signatures: tuple[bytes, ...] = ()
    """The bytes that a binary file starts with."""
    opening: str | None = None
    """A regular expression for the start of the text, after any white space. Case is ignored."""
    opening_ignored_for: tuple[str, ...] = ()
    """The suffixes of files in which `opening` is not looked for."""
    suffixes: tuple[str, ...] = ()
    """The endings of the file's name, in lower case."""
    heuristic: str | None = None
    """Names a function `(start of the text, suffix) -> bool`, for a format that has no sure sign."""


@dataclass(frozen=True, kw_only=True)
class Format(FileType):
    """A format that Cutset reads. One with no means of recognition is used only if the user names it."""

    name: str
    reader: str
    """Names a function `(Source, ReadOptions, SinkFactory) -> Draft`."""
    per_vertex_reader: str | None = None
    """Names a function `(Source, HeaderRules) -> PerVertexTable` for vertex tables and partitions."""
    shardable: bool = False
    """Whether it can be imported in shards: the reader passes every row to its sink, and keeps none."""
    memory_per_byte: float
    """The peak memory of an import in one process, for each byte of the unpacked file."""
    estimator: str | None = None
    """Names a function `(Source, ReadOptions) -> ImportEstimate | None` that looks inside the file for a
    better estimate than `memory_per_byte` gives.
    """


@dataclass(frozen=True, kw_only=True)
class Refusal(FileType):
    """A kind of file that is recognised only to tell the user what it is, and how to convert it."""

    message: str


def _edge_table_in_text(name: str, suffixes: tuple[str, ...] = ()) -> Format:
    return Format(
        name=name,
        suffixes=suffixes,
        reader=f"{_READERS}.delimited:read",
        per_vertex_reader=f"{_READERS}.delimited:read_per_vertex",
        shardable=True,
        memory_per_byte=10,
        estimator=f"{_ESTIMATES}:estimate_text_table",
    )


def _xml_opening(root: str) -> str:
    return rf"<(?=[?!\w])[\s\S]*?(?<=<)(?:\w+:)?{root}[\s>]"


def _not_a_graph(what: str, *signatures: bytes) -> Refusal:
    return Refusal(signatures=signatures, message=f"this is not a graph file that Cutset reads: it is {what}")


def _other_format(name: str, conversion: str) -> str:
    return f"this is {name}, which Cutset does not read; {conversion}"


FORMATS: dict[str, Format] = {
    format.name: format
    for format in (
        Format(
            name="parquet",
            signatures=(b"PAR1",),
            suffixes=(".parquet",),
            reader=f"{_READERS}.parquet_and_arrow:read",
            per_vertex_reader=f"{_READERS}.parquet_and_arrow:read_per_vertex",
            shardable=True,
            memory_per_byte=6,
            estimator=f"{_ESTIMATES}:estimate_typed_file",
        ),
        Format(
            name="arrow",
            signatures=(b"ARROW1", b"\xff\xff\xff\xff"),
            reader=f"{_READERS}.parquet_and_arrow:read",
            per_vertex_reader=f"{_READERS}.parquet_and_arrow:read_per_vertex",
            shardable=True,
            memory_per_byte=5,
            estimator=f"{_ESTIMATES}:estimate_typed_file",
        ),
        # Any table in text is detected as csv, and the reader then finds its delimiter and its shape.
        _edge_table_in_text("csv", _TABLE_SUFFIXES),
        _edge_table_in_text("tsv"),
        _edge_table_in_text("edgelist"),
        Format(
            name="jsonl",
            suffixes=(".jsonl", ".ndjson"),
            reader=f"{_READERS}.json_graphs:read",
            per_vertex_reader=f"{_READERS}.json_graphs:read_per_vertex",
            memory_per_byte=4,
        ),
        Format(
            name="xlsx",
            zip_members=lambda names: "xl/workbook.xml" in names,
            signatures=(ZIP_SIGNATURE,),
            suffixes=(".xlsx",),
            reader=f"{_READERS}.excel:read",
            per_vertex_reader=f"{_READERS}.excel:read_per_vertex",
            memory_per_byte=3,
        ),
        Format(name="matrix", reader=f"{_READERS}.delimited:read", memory_per_byte=10),
        Format(
            name="adjlist", suffixes=(".adjlist",), reader=f"{_READERS}.delimited:read", memory_per_byte=30
        ),
        Format(
            name="mtx",
            opening=r"%%?matrixmarket",
            suffixes=(".mtx",),
            reader=f"{_READERS}.numbered.matrix_market:read",
            memory_per_byte=18,
        ),
        Format(
            name="npz",
            zip_members=lambda names: bool(names) and all(name.endswith(".npy") for name in names),
            suffixes=(".npz",),
            reader=f"{_READERS}.numbered.npz:read",
            memory_per_byte=7,
        ),
        Format(
            name="h5ad",
            signatures=(b"\x89HDF",),
            suffixes=(".h5ad",),
            reader=f"{_READERS}.hdf5.h5ad:read",
            memory_per_byte=8,
            estimator=f"{_ESTIMATES}:estimate_h5ad",
        ),
        Format(
            name="metis",
            suffixes=(".metis",),
            heuristic=f"{_READERS}.numbered.metis:looks_like_metis",
            reader=f"{_READERS}.numbered.metis:read",
            # A table of numbers with a row for each vertex can look like METIS.
            per_vertex_reader=f"{_READERS}.delimited:read_per_vertex",
            memory_per_byte=14,
        ),
        Format(
            name="gml",
            opening=r'(?:#.*+\s++|(?:creator|version|comment)\s++(?:"[^"]*+"|\S++)\s++)*+graph\s*\[',
            suffixes=(".gml",),
            reader=f"{_READERS}.node_link.gml:read",
            memory_per_byte=16,
        ),
        Format(
            name="graphml",
            opening=_xml_opening("graphml"),
            suffixes=(".graphml",),
            reader=f"{_READERS}.node_link.graphml:read",
            memory_per_byte=8,
        ),
        Format(
            name="gexf",
            opening=_xml_opening("gexf"),
            suffixes=(".gexf",),
            reader=f"{_READERS}.node_link.gexf:read",
            memory_per_byte=9,
        ),
        Format(
            name="pajek",
            opening=r"(?:[%#].*+\s++)*+\*(?:vertices|network)\s",
            reader=f"{_READERS}.numbered.pajek:read",
            memory_per_byte=14,
        ),
        Format(
            name="dimacs",
            # The line after "p edge 5 7" tells it from a first edge that joins the vertices p and edge.
            opening=r"(?:(?:c\b|[#%]).*+\s++)*+p[ \t]+[a-z][\w-]*(?:[ \t]+\d+){2}[ \t]*"
            r"(?:\n\s*(?:[aendvx][ \t]+\d|c\b|-?\d|\Z)|\Z)",
            heuristic=f"{_READERS}.numbered.dimacs:starts_with_long_comment",
            reader=f"{_READERS}.numbered.dimacs:read",
            memory_per_byte=10,
        ),
        Format(
            name="dl",
            opening=r"dl[\s,:]+(?:n[rcm]?[ \t]*=|n[rcm]?[ \t]+\d+[\s,]+(?:n[rcm]|format|labels|row|data)\b"
            r"|n(?:row|col)[ \t]*=|format\b|labels\b)",
            suffixes=(".dl",),
            reader=f"{_READERS}.numbered.ucinet:read",
            memory_per_byte=26,
        ),
        Format(
            name="gdf",
            opening=r'(?:#.*+\s++)*+"?(?:node|edge)def>',
            suffixes=(".gdf",),
            reader=f"{_READERS}.node_link.gdf:read",
            memory_per_byte=22,
        ),
        Format(name="sif", suffixes=(".sif",), reader=f"{_READERS}.sif:read", memory_per_byte=11),
        Format(
            name="json",
            opening=r'\{\s*["}]|\[\s*[\[{]',
            # The ids in a table may start with brackets.
            opening_ignored_for=_TABLE_SUFFIXES,
            suffixes=(".json", ".cyjs"),
            reader=f"{_READERS}.json_graphs:read",
            per_vertex_reader=f"{_READERS}.json_graphs:read_per_vertex",
            memory_per_byte=16,
        ),
    )
}
"""The formats by name. If the same kind of sign fits two, the earlier one wins."""

REFUSALS: list[Refusal] = [
    _not_a_graph("an old or encrypted Office document; save it as xlsx or CSV", b"\xd0\xcf\x11\xe0"),
    _not_a_graph("a PDF document", b"%PDF-"),
    _not_a_graph("an image", b"\x89PNG", b"\xff\xd8\xff"),
    _not_a_graph("a NumPy array; save it with scipy.sparse.save_npz or as text", b"\x93NUMPY"),
    _not_a_graph("an SQLite database", b"SQLite format"),
    Refusal(
        opening=r"(?:(?://|#).*+\s++|/\*(?:[^*]|\*(?!/))*+\*/\s*+)*+"
        r'(?:strict\s+)?(?:di)?graph(?:\s+[^\s"{]+|\s*"[^"]*")?\s*\{(?![\'}])',
        suffixes=(".dot", ".gv"),
        message=_other_format(
            "Graphviz DOT",
            "convert it with networkx and pydot: `nx.write_graphml(nx.nx_pydot.read_dot(FILE), 'g.graphml')`",
        ),
    ),
    Refusal(
        suffixes=(".tgf",),
        heuristic=f"{_READERS}.foreign:looks_like_tgf",
        message=_other_format(
            "Trivial Graph Format (TGF)",
            "save the lines below its # as an edge list, or save it from yEd as GraphML",
        ),
    ),
    Refusal(
        suffixes=(".lgl",),
        heuristic=f"{_READERS}.foreign:looks_like_lgl",
        message=_other_format(
            "LGL",
            "convert it with igraph: `Graph.Read_Lgl(FILE, directed=False).write_ncol('graph.ncol')`. "
            "If its # lines are only comments, set --format edgelist",
        ),
    ),
    Refusal(
        opening=r"(?:#.*+\s++)*+\(mclheader",
        suffixes=(".mci", ".mcx"),
        message=_other_format("an MCL matrix", "convert it with `mcxdump -imx FILE -o graph.tsv`, from MCL"),
    ),
    Refusal(
        opening=r"(?:~.*+\s++)*+<number of (?:zones|nodes|links)>",
        suffixes=(".tntp",),
        message=_other_format(
            "TNTP", "keep its first two columns as an edge list: `awk '$1+0 {print $1, $2}' FILE > graph.txt`"
        ),
    ),
    Refusal(
        opening=r"<(?=[?!\w])[\s\S]*?(?:/xgmml|xgmml\.dtd)",
        suffixes=(".xgmml",),
        message=_other_format("XGMML", "open it in Cytoscape, and export the network as GraphML"),
    ),
    Refusal(
        # A vertex and its number of neighbours, and then a neighbour with a dictionary.
        opening=r"(?:#.*+\s++)*+(?:\S+ 0\n)*+\S+ [1-9]\d*\n\S+ \{(?:'.*)?\}(?:\n|\Z)",
        suffixes=(".multiline_adjlist", ".multiadjlist"),
        message=_other_format(
            "networkx's multiline adjacency list",
            "convert it with `nx.write_graphml(nx.read_multiline_adjlist(FILE), 'g.graphml')`",
        ),
    ),
    Refusal(
        opening=r"\*(?:node|tie) (?:data|properties)\s",
        suffixes=(".vna",),
        message=_other_format("NetDraw's VNA", "open it in Gephi, and export it as GraphML"),
    ),
    Refusal(
        opening=r"(?:#.*+\s++)*+leda\.graph\s",
        message=_other_format("LEDA", "convert it with `nx.write_graphml(nx.read_leda(FILE), 'g.graphml')`"),
    ),
    Refusal(
        opening=r'"?_id"?,"?_labels"?,.*\b_start\b',
        message=_other_format(
            "Neo4j's export of nodes and relationships in one table",
            "keep only the rows that have _start and _end, and the columns from _start on",
        ),
    ),
    Refusal(
        opening=r"<(\?xml|!doctype|html)",
        opening_ignored_for=(".graphml", ".gexf"),
        message="line 1: this is a web page or XML, but neither GraphML nor GEXF",
    ),
]
"""The files that are refused by name. If the same kind of sign fits a format too, the format wins."""
