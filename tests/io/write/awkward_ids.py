"""Ids that a spreadsheet would run as formulas, and others that only need care in quoting."""

RISKY = ["=1+1", "'=1+1", "''=1+1", "+1", "-x", "@a", " =a", "\tb"]
HARMLESS = [
    "-5",
    "'a",
    "007",
    "7",
    "NA",
    "# note",
    " padded ",
    'a,"b"',
    "x;=1",
    "two\r\nlines",
    "<b>&",
    "东京",
]
