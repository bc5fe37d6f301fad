import pyarrow as pa

from bench.utils.columns import with_column


def test_a_column_is_replaced_in_its_place_or_added_at_the_end():
    table = pa.table({"a": [1], "b": [2]})
    assert with_column(table, "a", pa.array(["x"])) == pa.table({"a": ["x"], "b": [2]})
    assert with_column(table, "c", pa.array([3])) == pa.table({"a": [1], "b": [2], "c": [3]})
