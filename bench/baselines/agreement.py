"""Print the F1, in percent, of each OTHER file of frames against REFERENCE: agreement.py REFERENCE OTHER..."""

import json
import sys
from pathlib import Path

import files


def read_labels(path: str) -> dict[str, set[tuple[object, ...]]]:
    frames = [(i, frame) for i, row in enumerate(files.read_rows(Path(path))) for frame in row["frames"]]
    return {
        "Predicates": {(i, f["predicate"]) for i, f in frames},
        "Arguments": {(i, f["predicate"], a["word"], a["role"]) for i, f in frames for a in f["arguments"]},
    }


def main() -> None:
    reference, *others = map(read_labels, sys.argv[1:])
    print(
        json.dumps(
            [
                {kind: 200 * len(a & other[kind]) / max(len(a) + len(other[kind]), 1) for kind, a in reference.items()}
                for other in others
            ]
        )
    )


if __name__ == "__main__":
    main()
