"""The names that betray a table whose files cannot be read without its catalogue."""

import re

ICEBERG_METADATA = re.compile(r"[^/]*\.metadata\.json(\.gz)?")
CATALOGUED_TABLES = {
    "an Iceberg": re.compile(rf"(^|/)metadata/{ICEBERG_METADATA.pattern}$"),
    "a Hudi": re.compile(r"(^|/)\.hoodie(/|_partition_metadata)"),
    "a Paimon": re.compile(r"(^|/)snapshot/snapshot-\d+$"),
    "a DuckLake": re.compile(r"(^|/)ducklake-[-0-9a-f]{36}(-delete)?\.parquet$"),
}
"""The tables in which only a catalogue says which files and rows are current, by a name that each has."""
