"""The versioned Parquet layouts in which graphs, results and indexes are kept."""
