"""Run the baseline for one of rolecast's stages: stages.py STAGE ENGINE INPUT OUTPUT --model DIR."""

import argparse
import json
from pathlib import Path

import files
import numpy as np
import torch
from labeler import Predictor, RunSettings, Trainer, read_model_config

BATCH_TOKENS = 1024  # counts each sentence once, not once per predicate


def get_settings(args: argparse.Namespace) -> RunSettings:
    is_default = args.engine == "fp32"
    return RunSettings(packed=is_default, bf16=not is_default)


def read_embedded(args: argparse.Namespace) -> list[files.Row]:
    from embedder import Embedder

    rows = files.read_rows(args.input)
    embedder = Embedder(read_model_config(args.model)["encoder"], args.engine, args.onnx_path)
    return [row | {"vectors": v} for row, v in zip(rows, embedder.embed([row["words"] for row in rows]), strict=True)]


def run_embed(args: argparse.Namespace) -> None:
    files.write_shard(
        args.output, [{"words": r["words"], "vectors": r["vectors"].tobytes()} for r in read_embedded(args)]
    )


def run_embed_on_beam(args: argparse.Namespace) -> None:
    import beam_embed

    beam_embed.run_pipeline(read_model_config(args.model)["encoder"], args.input, args.output)


def run_train(args: argparse.Namespace) -> None:
    trainer = Trainer(args.network, files.read_rows(args.input), args.batch_words, get_settings(args))
    print("loss", trainer.train_epoch())
    torch.save(trainer.net.state_dict(), args.output)


def run_score(args: argparse.Namespace) -> None:
    rows, model = files.read_rows(args.input), Predictor(args.model, get_settings(args))
    scored = [
        {
            "id": row["id"],
            "frames": [
                model.decode_frame(f) | {"targets": f["probabilities"].astype(np.float16).tobytes()} for f in frames
            ],
        }
        for row, frames in zip(rows, model.predict(rows, BATCH_TOKENS), strict=True)
    ]
    files.write_shard(args.output, scored)


def run_label(args: argparse.Namespace) -> None:
    rows, model = read_embedded(args), Predictor(args.model, get_settings(args))
    labelled = zip(rows, model.predict(rows, BATCH_TOKENS), strict=True)
    files.write_lines(
        args.output,
        [{"words": row["words"], "frames": list(map(model.decode_frame, frames))} for row, frames in labelled],
    )


def main() -> None:
    stages = {
        "embed": run_embed,
        "embed_on_beam": run_embed_on_beam,
        "train": run_train,
        "score": run_score,
        "label": run_label,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=stages)
    parser.add_argument(
        "engine", help="fp32 has the default settings; all others run the labeler on padded batches in bf16"
    )
    parser.add_argument("input", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--model", type=Path, help="a rolecast model, which also names the encoder")
    parser.add_argument("--onnx-path", type=Path, help="the encoder for the int8 engines")
    parser.add_argument("--network", type=json.loads, help="the model section of a recipe, as JSON")
    parser.add_argument("--batch-words", type=int)
    args = parser.parse_args()
    stages[args.stage](args)


if __name__ == "__main__":
    main()
