"""Tables as people save them. This package is the one place that knows how files, headers, cells and times vary.

`files`, `header` and `delimited` need only the standard library. `table` streams any format as batches of text, `cells`
and `times` turn that text into values. No message quotes a cell.
"""
