"""Read a sentence dataset repeatedly, as its documentation shows, until terminated.

Usage: read_continuously.py pandas|duckdb DIRECTORY

For each read, print one line: the SHA-256 of all ids and vectors, or the error.
"""

import hashlib
import sys

import duckdb
import pandas as pd


def read_rows(library: str, directory: str) -> list[tuple[str, bytes]]:
    if library == "duckdb":
        return duckdb.execute(f"SELECT id, vectors FROM '{directory}/*.parquet'").fetchall()
    table = pd.read_parquet(directory)
    return list(zip(table["id"], table["vectors"], strict=True))


def main() -> None:
    while True:
        try:
            rows = read_rows(*sys.argv[1:])
            result = hashlib.sha256(b"".join(row_id.encode() + vectors for row_id, vectors in rows)).hexdigest()
        except (OSError, ValueError, KeyError, duckdb.Error) as error:
            result = repr(error)
        print(result, flush=True)


if __name__ == "__main__":
    main()
