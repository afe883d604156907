import pytest

from tests.support import BARBELL, as_csv


@pytest.fixture
def barbell(tmp_path):
    path = tmp_path / "barbell.csv"
    path.write_text(as_csv(BARBELL))
    return path
