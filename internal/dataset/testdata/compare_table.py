"""Check that pandas and DuckDB read the same rows from a dataset's top level as from its shards.

Usage: compare_table.py DIRECTORY...
"""

import sys

import duckdb
import pandas as pd


def compare_table(directory: str) -> None:
    manifest = pd.read_json(f"{directory}/_rolecast/manifest.json", typ="series")
    paths = [f"{directory}/_rolecast/shards/{shard['key']}.parquet" for shard in manifest["shards"]]
    pd.testing.assert_frame_equal(pd.read_parquet(directory), pd.concat(map(pd.read_parquet, paths), ignore_index=True))

    table, shards = duckdb.read_parquet(f"{directory}/*.parquet"), duckdb.read_parquet(paths)
    # DuckDB uses the footer to skip row groups for a filter.
    for condition in ["true", "id = '1'", *(f'"{column}" IS NULL' for column in shards.columns)]:
        assert table.filter(condition).fetchall() == shards.filter(condition).fetchall(), f"{directory}: {condition}"


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        compare_table(argument)
