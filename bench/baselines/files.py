"""Read and write rolecast's rows: as JSON lines, or as a directory of Parquet files."""

import json
from pathlib import Path
from typing import Any

import numpy as np

Row = dict[str, Any]


def read_rows(path: Path) -> list[Row]:
    """Read all rows. Their vectors, if any, become [words, width] matrices."""
    if not path.is_dir():
        with path.open(encoding="utf-8") as lines:
            return [json.loads(line) for line in lines]
    import pyarrow.parquet as pq

    rows: list[Row] = []
    for shard in map(pq.ParquetFile, sorted(path.glob("*.parquet"))):
        rows += shard.read(columns=["id", "words", "frames", "vectors"]).to_pylist()
    for row in rows:
        if "vectors" in row:
            row["vectors"] = np.frombuffer(row["vectors"], np.float16).reshape(len(row["words"]), -1)
    return rows


def write_shard(directory: Path, rows: list[Row]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    directory.mkdir(parents=True)
    pq.write_table(pa.Table.from_pylist(rows), directory / "part-0.parquet", compression="none", use_dictionary=False)


def write_lines(path: Path, rows: list[Row]) -> None:
    with path.open("w", encoding="utf-8") as out:
        out.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
