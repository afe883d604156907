"""Reading graph files, and storing graphs and results as Parquet."""
