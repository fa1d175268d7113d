"""Print the ids that pandas and DuckDB find in each dataset named on the command line."""

import json
import sys

import duckdb
import pandas as pd


def main() -> None:
    found = {}
    for directory in sys.argv[1:]:
        rows = duckdb.read_parquet(f"{directory}/*.parquet").fetchall()
        found[directory] = {
            "pandas": pd.read_parquet(directory)["id"].tolist(),
            "duckdb": [row[0] for row in rows],
        }
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    main()
