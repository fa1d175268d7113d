"""Training and prediction, in length-sorted batches."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

import network
import numpy as np
import torch
import torch.nn.functional as F
from batching import batch_by_length
from files import Row
from safetensors.torch import load_file
from torch import Tensor

IGNORE_INDEX = -100  # the label that cross_entropy ignores


@dataclass
class RunSettings:
    """How a network is run. The default settings are packed sequences in fp32."""

    packed: bool
    bf16: bool

    def autocast(self) -> torch.autocast:
        return torch.autocast("cpu", torch.bfloat16, enabled=self.bf16)


def pad_vectors(rows: list[Row]) -> tuple[Tensor, Tensor]:
    """Return the rows' vectors [rows, length, width] and their lengths."""
    lengths = [len(row["words"]) for row in rows]
    vectors = np.zeros((len(rows), max(lengths), rows[0]["vectors"].shape[1]), np.float16)
    for padded, row in zip(vectors, rows, strict=True):
        padded[: len(row["words"])] = row["vectors"]
    return torch.from_numpy(vectors).float(), torch.tensor(lengths)


def build_frames(positions: list[tuple[int, int]], lengths: Tensor) -> network.Frames:
    rows, predicates = np.array(positions).T.copy()
    return network.Frames(torch.from_numpy(rows), torch.from_numpy(predicates), lengths[rows])


def list_gold_positions(rows: list[Row]) -> list[tuple[int, int]]:
    return [(i, frame["predicate"]) for i, row in enumerate(rows) for frame in row["frames"]]


class Trainer:
    """Fits a new network to rows with gold frames."""

    def __init__(self, config: Row, rows: list[Row], batch_words: int, settings: RunSettings) -> None:
        frames = [frame for row in rows for frame in row["frames"]]
        roles = ["_", *sorted({a["role"] for frame in frames for a in frame["arguments"]})]
        self.roles = {role: i for i, role in enumerate(roles)}
        self.senses = {sense: i for i, sense in enumerate(dict.fromkeys(frame["sense"] for frame in frames))}
        decoder = {"roles": self.roles, "senses": self.senses}
        self.net = network.build_network(config, settings.packed, rows[0]["vectors"].shape[1], [decoder])
        self.optimizer = torch.optim.Adam(self.net.parameters(), 1e-3, fused=settings.bf16)
        batches = batch_by_length(
            [len(row["words"]) for row in rows], batch_words, [len(row["frames"]) for row in rows]
        )
        self.batches = [[rows[i] for i in batch] for batch in batches]
        self.settings = settings

    def train_epoch(self) -> float:
        """Return the mean loss."""
        random.shuffle(self.batches)
        losses = []
        for batch in self.batches:
            with self.settings.autocast():
                loss = self.compute_loss(batch)
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            losses.append(loss.detach())
        return torch.stack(losses).mean().item()

    def compute_loss(self, rows: list[Row]) -> Tensor:
        positions = list_gold_positions(rows)
        vectors, lengths = pad_vectors(rows)
        word_mask = np.arange(vectors.shape[1]) < lengths.numpy()[:, None]
        is_predicate = np.zeros(word_mask.shape, np.float32)
        for position in positions:
            is_predicate[position] = 1
        logits, states = self.net.encode_sentences(vectors, lengths)
        total = F.binary_cross_entropy_with_logits(
            logits[..., 0], torch.from_numpy(is_predicate), torch.from_numpy(word_mask).float(), reduction="sum"
        )
        if not positions:
            return total

        frames = [frame for row in rows for frame in row["frames"]]
        gold = np.where(word_mask[[row for row, _ in positions]], 0, IGNORE_INDEX)
        for labels, frame in zip(gold, frames, strict=True):
            for a in frame["arguments"]:
                labels[a["word"]] = self.roles[a["role"]]
        roles, senses = self.net.encode_frames(states, build_frames(positions, lengths))
        total = total + F.cross_entropy(roles.flatten(0, 1), torch.from_numpy(gold).flatten(), reduction="sum")
        if senses is not None:
            total = total + F.cross_entropy(
                senses, torch.from_numpy(np.array([self.senses[f["sense"]] for f in frames])), reduction="sum"
            )
        return total / len(positions)


def read_model_config(model: Path) -> Row:
    return json.loads((model / "model.json").read_bytes())


class Predictor:
    """Runs a rolecast model with its first decoder. It applies no rules, and picks senses with no lexicon."""

    def __init__(self, model: Path, settings: RunSettings) -> None:
        self.config, self.settings = read_model_config(model), settings
        self.roles, self.senses = (self.config["decoders"][0][labels] for labels in ["roles", "senses"])
        self.net = network.build_network(
            self.config["network"], settings.packed, self.config["encoder"]["width"], self.config["decoders"]
        )
        self.net.load_weights(load_file(model / self.config["weights"]))
        self.net.eval()

    @torch.no_grad()
    def predict(self, rows: list[Row], max_tokens: int) -> list[list[Row]]:
        """Return each row's frames, with probabilities [words, roles]."""
        results: list[list[Row]] = [[] for _ in rows]
        with self.settings.autocast():
            for batch in batch_by_length([len(r["words"]) for r in rows], max_tokens):
                vectors, lengths = pad_vectors([rows[i] for i in batch])
                logits, states = self.net.encode_sentences(vectors, lengths)
                word_mask = torch.arange(vectors.shape[1]) < lengths[:, None]
                positions = [(row, word) for row, word in ((logits[..., 0] > 0) & word_mask).nonzero().tolist()]
                if positions:
                    for (row, _), frame in zip(positions, self.label_frames(states, positions, lengths), strict=True):
                        results[batch[row]].append(frame)
        return results

    def label_frames(self, states: Tensor, positions: list[tuple[int, int]], lengths: Tensor) -> list[Row]:
        frames = build_frames(positions, lengths)
        roles, senses = self.net.encode_frames(states, frames)
        probabilities = roles[..., : len(self.roles)].float().softmax(-1).numpy()
        best = [0] * len(positions) if senses is None else senses[:, : len(self.senses)].argmax(-1).tolist()
        return [
            {"predicate": predicate, "sense": self.senses[sense], "probabilities": p[:length]}
            for (_, predicate), sense, p, length in zip(
                positions, best, probabilities, frames.lengths.tolist(), strict=True
            )
        ]

    def decode_frame(self, frame: Row) -> Row:
        """Give each word its most probable role."""
        p, predicate = frame["probabilities"], frame["predicate"]
        arguments = [
            {"word": word, "role": self.roles[role], "probability": float(p[word, role])}
            for word, role in enumerate(p.argmax(-1).tolist())
            if role and word != predicate
        ]
        return {"predicate": predicate, "sense": frame["sense"], "arguments": arguments}
