"""The one table reader, for CSV, Excel, Parquet and JSON Lines as people save them.

Start at `reader`: `read_table` gives a small table with typed columns, and `open_table` streams a large one in batches,
whose columns `values` and `times` then read. Every error names the file, column and row, and none quotes a cell.
"""
