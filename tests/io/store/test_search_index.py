"""The search index against a plain reading of every id and name."""

import random
import unicodedata

import fsspec
import pyarrow as pa
import pytest

from cutset.core.blocks.exchange import MemoryScratch, TaskIO
from cutset.core.executor import Stop
from cutset.io.store import parquet_file, search_index
from cutset.io.store.result_index import ResultFolder
from cutset.io.text.folding import fold


def indexed(folder, vertices, held=2**20):
    place = fsspec.filesystem("file"), str(folder)
    parquet_file.write_stored([vertices], place[0], path := f"{folder}/vertices.parquet")
    create, table = lambda name: (folder / name).open("wb"), lambda: parquet_file.StoredTable(place[0], path)
    search_index._write(TaskIO(MemoryScratch(), "task", Stop()), ResultFolder(*place, create, table), held)
    return search_index.SearchIndex(*place)


def plain(text):
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text or "").lower())).encode()


def best_matches(rows, text):
    entries = [(plain(cell), position) for position, row in enumerate(rows) for cell in row]
    ranked = sorted(
        (not cell.startswith(plain(text)), len(cell), position)
        for cell, position in entries
        if plain(text) and plain(text) in cell
    )
    return list(dict.fromkeys(position for *_, position in ranked))


@pytest.mark.parametrize("seed", range(4))
def test_any_part_finds_the_best_matches_in_any_blocks(monkeypatch, tmp_path, seed):
    monkeypatch.setattr(parquet_file, "VERTICES_PER_GROUP", 50)
    monkeypatch.setattr(search_index, "POSTINGS_PER_GROUP", [7, 40, 300, 2**16][seed])
    monkeypatch.setattr(search_index, "TEXT_BYTES_PER_BLOCK", 300)
    chance = random.Random(seed)

    def word(longest):
        return "".join(chance.choices("aAáb-c 1东", k=chance.randint(0, longest)))

    rows = [(word(12), chance.choice([None, word(6)])) for _ in range(200)]
    index = indexed(
        tmp_path, pa.table(list(map(list, zip(*rows, strict=True))), ["vertex", "name"]), held=400
    )
    parts = [row[0][chance.randrange(4) :] for row in chance.sample(rows, 30)]
    for text in [*parts, *(word(4) for _ in range(40)), "zzz", "z"]:
        limit = chance.choice([1, 4, 300])
        assert index.find(text, limit) == best_matches(rows, text)[:limit], text


def test_integer_ids_are_searched_as_they_are_written(tmp_path):
    ids = [-70, 7, 17, 700, 2**63 - 1]
    assert [ids[row] for row in indexed(tmp_path, pa.table({"vertex": ids})).find("7", 9)] == [
        *(7, -70, 700, 17, 2**63 - 1)
    ]


def test_ids_without_letters_make_an_empty_index(tmp_path):
    assert indexed(tmp_path, pa.table({"vertex": ["", "+", "--"]})).find("abc", 5) == []


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("Straße", "STRASSE"),
        ("Søren Łukasz Đặng", "soren-lukasz-dang"),
        ("İstanbul ırmak", "istanbul Irmak"),
        ("ΟΔΥΣΣΕΎΣ", "οδυσσευς"),
        ("Ｔｏｋｙｏ ﬁve", "tokyo five"),
        ("O’Brien\u200b 🙂", "o'brien🙂"),
        ("+49 (151) 234\x00", "49151234"),
    ],
)
def test_what_is_typed_folds_as_what_was_written(written, typed):
    one, other = (fold(pa.array(["x", text])[1:])[0].tobytes() for text in (written, typed))
    assert one == other and len(one) >= 7
