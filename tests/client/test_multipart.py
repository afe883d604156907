import pytest

from cutset.client.multipart import BLOCK_BYTES, multipart
from cutset.core.errors import SourceChanging


def test_a_file_that_changes_while_it_is_sent_ends_the_request(tmp_path):
    (path := tmp_path / "g.csv").write_bytes(b"1,2\n" * BLOCK_BYTES)
    body = multipart([("file", path)], lambda sent: path.write_bytes(b"3,4\n"))["content"]
    with pytest.raises(SourceChanging, match="changed while it was uploaded"):
        list(body)
