"""The memory that is reserved for an index, against what indexes of such graphs were measured to take."""

import pytest

from cutset.core.graph.graph import GraphSize
from cutset.workers.tasks.indexing import index_bytes


@pytest.mark.parametrize(
    ("vertices", "communities", "attribute_bytes", "shards", "measured"),
    [
        pytest.param(200_000, 100_000, 0, 1, 24e6, id="none"),
        pytest.param(100_000, 50_000, 2_400_000, 1, 69e6, id="24 small numbers"),
        pytest.param(200_000, 100_000, 4_800_000, 1, 130e6, id="six that define each community"),
        pytest.param(2_000_000, 20_000, 272_000_000, 4, 463e6, id="names and texts, in shards"),
    ],
)
def test_names_and_attributes_count(vertices, communities, attribute_bytes, shards, measured):
    size = GraphSize(vertices, vertices - communities, attribute_bytes=attribute_bytes)
    assert measured < index_bytes(size, communities, shards) < 3 * measured
