"""Writing a table as an Excel workbook of one sheet.

Ids and all other text go into text cells, so Excel neither runs them as formulas nor turns them into numbers
or dates. The sheet is made a block of rows at a time with Arrow. openpyxl, which makes an object of each
cell and gives no bytes before the last, would hold up a download of a million rows for a minute.
"""

from collections.abc import Iterable, Iterator
from io import RawIOBase
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.errors import ParameterError
from cutset.io.text.arrays import concatenated_bytes, longest_value
from cutset.io.text.messages import shown
from cutset.io.write.xml_text import DECLARATION, FORBIDDEN, TEXT, escape_markup, join

MAX_ROWS = 2**20 - 1
"""Below the header."""
MAX_COLUMNS = 2**14
MAX_CELL_CHARACTERS = 2**15 - 1
_MAX_EXACT_INTEGER = 10**15 - 1
"""Excel keeps 15 digits of a number."""
_BLOCK_CELLS = 2**17
_MAX_SHEET_BYTES = 2**31 - 2**20
"""A larger sheet needs the kind of zip that not every spreadsheet opens."""
_TEXT_STYLE, _HEADER_STYLE = 1, 2
_CONTROLS = [*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF]

_OFFICE = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_OFFICE}/spreadsheetml/2006/main"'
_RELATIONS = f"{_OFFICE}/officeDocument/2006/relationships"
_TYPES = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_SHEET = "xl/worksheets/sheet1.xml"


def _relationships(**targets: str) -> str:
    items = (
        f'<Relationship Id="{kind}" Type="{_RELATIONS}/{kind}" Target="{to}"/>'
        for kind, to in targets.items()
    )
    return f'<Relationships xmlns="{_OFFICE}/package/2006/relationships">{"".join(items)}</Relationships>'


_FIXED_PARTS = {
    "[Content_Types].xml": (
        f'<Types xmlns="{_OFFICE}/package/2006/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        '<Default Extension="xml" ContentType="application/xml"/>'
        f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPES}.sheet.main+xml"/>'
        f'<Override PartName="/xl/styles.xml" ContentType="{_TYPES}.styles+xml"/>'
        f'<Override PartName="/{_SHEET}" ContentType="{_TYPES}.worksheet+xml"/></Types>'
    ),
    "_rels/.rels": _relationships(officeDocument="xl/workbook.xml"),
    "xl/_rels/workbook.xml.rels": _relationships(worksheet="worksheets/sheet1.xml", styles="styles.xml"),
    "xl/workbook.xml": (
        f'<workbook {_MAIN} xmlns:r="{_RELATIONS}"><bookViews><workbookView/></bookViews>'
        '<sheets><sheet name="Cutset" sheetId="1" r:id="worksheet"/></sheets></workbook>'
    ),
    # The number format 49 is Text, under which a cell stays text even when it is edited.
    "xl/styles.xml": (
        f'<styleSheet {_MAIN}><fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>'
        '<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>'
        '<fills count="2"><fill><patternFill patternType="none"/></fill>'
        '<fill><patternFill patternType="gray125"/></fill></fills>'
        '<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs>'
        '<cellXfs count="3"><xf xfId="0"/><xf xfId="0" numFmtId="49" applyNumberFormat="1"/>'
        '<xf xfId="0" numFmtId="49" fontId="1" applyNumberFormat="1" applyFont="1"/></cellXfs>'
        '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
    ),
}


def check_sheet_size(rows: int, columns: int = 1) -> None:
    for count, most, unit in ((rows, MAX_ROWS, "rows below its header"), (columns, MAX_COLUMNS, "columns")):
        if count > most:
            raise ParameterError(
                f"an Excel sheet holds {most:,} {unit}, and this table has {count:,}: use CSV or Parquet"
            )


def write_workbook(
    schema: pa.Schema, rows: int, batches: Iterable[pa.RecordBatch], file: IO[bytes] | RawIOBase
) -> Iterator[None]:
    """Write the batches, and yield after each block, so that the caller can pass the bytes on."""
    from openpyxl.utils import get_column_letter

    check_sheet_size(rows, len(schema))
    letters = [get_column_letter(number + 1) for number in range(len(schema))]
    with ZipFile(file, "w") as archive:
        for name, content in _FIXED_PARTS.items():
            archive.writestr(_entry(name), DECLARATION + content)
        with archive.open(_entry(_SHEET), "w") as sheet:
            sheet.write(_sheet_opening(schema, f"A1:{letters[-1]}{rows + 1}").encode())
            header = [_text_cells(pa.array([name]), _HEADER_STYLE) for name in schema.names]
            sheet.write(_rows(1, letters, header))
            written, room, length = 1, _MAX_SHEET_BYTES, max(_BLOCK_CELLS // len(schema), 1)
            for batch in batches:
                for start in range(0, len(batch), length):
                    block = batch.slice(start, length)
                    text = _rows(written + 1, letters, list(map(_cells, schema.names, block.columns)))
                    if (room := room - len(text)) < 0:
                        raise ParameterError("this table makes a sheet of over 2 GiB: use CSV or Parquet")
                    sheet.write(text)
                    written += len(block)
                    yield
            sheet.write(b"</sheetData></worksheet>")


def _entry(name: str) -> ZipInfo:
    """Return an entry with a fixed date, so that the same table always gives the same file."""
    entry = ZipInfo(name)
    entry.compress_type = ZIP_DEFLATED
    return entry


def _sheet_opening(schema: pa.Schema, extent: str) -> str:
    """Return what comes before the rows: the header stays in view, and the columns are wide enough for it."""
    widths = (26 if name in ("vertex", "name") else min(max(len(name) + 3, 12), 40) for name in schema.names)
    columns = (
        f'<col min="{at}" max="{at}" width="{width}" customWidth="1"/>' for at, width in enumerate(widths, 1)
    )
    return (
        f'{DECLARATION}<worksheet {_MAIN}><dimension ref="{extent}"/>'
        '<sheetViews><sheetView workbookViewId="0">'
        '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
        f"<cols>{''.join(columns)}</cols><sheetData>"
    )


def _rows(first: int, letters: list[str], columns: list[pa.Array]) -> bytes:
    """Return rows from the number `first`, given what follows each cell's reference. A null has no cell."""
    numbers = pa.array(first + np.arange(len(columns[0]))).cast(TEXT)
    cells = (
        join(f'<c r="{letter}', numbers, '"', column, "</c>").fill_null("")
        for letter, column in zip(letters, columns, strict=True)
    )
    return concatenated_bytes(join('<row r="', numbers, '">', *cells, "</row>")).tobytes()


def _cells(name: str, values: pa.Array) -> pa.Array:
    """Return numbers and booleans as such, unless they are ids or Excel would change them."""
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if pa.types.is_boolean(values.type):
        return join(' t="b"><v>', values.cast(pa.int8()), "</v>")
    if name == "vertex" or not (pa.types.is_integer(values.type) or pa.types.is_floating(values.type)):
        return _text_cells(values)
    fits, cells = pc.is_finite(floats := values.cast(pa.float64(), safe=False)), join("><v>", values, "</v>")
    if pa.types.is_integer(values.type):
        fits = pc.less_equal(pc.abs(floats), _MAX_EXACT_INTEGER)
    return pc.if_else(fits, cells, _text_cells(values)) if fits.false_count else cells


def _text_cells(values: pa.Array, style: int = _TEXT_STYLE) -> pa.Array:
    text = values.cast(TEXT)
    if longest_value(text) > MAX_CELL_CHARACTERS and len(
        long := text.filter(pc.greater(pc.utf8_length(text), MAX_CELL_CHARACTERS))
    ):
        raise ParameterError(
            f"an Excel cell holds {MAX_CELL_CHARACTERS:,} characters, and {shown(long[0].as_py())} has more: "
            "use CSV or Parquet"
        )
    if pc.any(pc.match_substring_regex(text, f"_x|{FORBIDDEN}")).as_py():
        # Excel writes what XML cannot hold as _x0001_, and so has to escape the underscore of such text.
        text = pc.replace_substring_regex(text, "_(x[0-9A-Fa-f]{4})", r"_x005F_\1")
        for code in _CONTROLS:
            text = pc.replace_substring(text, chr(code), f"_x{code:04X}_")
    return join(f' s="{style}" t="inlineStr"><is><t xml:space="preserve">', escape_markup(text), "</t></is>")
