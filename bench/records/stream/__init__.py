"""CSV files larger than memory, turned into Parquet a block at a time."""
