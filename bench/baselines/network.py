"""The two models of internal/model/network in PyTorch, under the same layer names."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from files import Row
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

FLAG_WIDTH, IDENTIFIER_WIDTH, PREDICATE_WIDTH = 16, 128, 32


@dataclass
class Frames:
    """For each frame of a batch: its sentence's row, its predicate, and its length."""

    rows: Tensor
    predicates: Tensor
    lengths: Tensor


class BiLSTM(nn.Module):
    """A BiLSTM on packed or padded sequences. Padded ones are reversed so that padding stays at the end."""

    def __init__(self, width: int, hidden: int, packed: bool) -> None:
        super().__init__()
        self.packed = packed
        self.directions = nn.ModuleList(
            nn.LSTM(width, hidden, batch_first=True, bidirectional=packed) for _ in range(1 if packed else 2)
        )

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        if self.packed:
            states, _ = self.directions[0](pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False))
            return pad_packed_sequence(states, batch_first=True, total_length=x.shape[1])[0]
        rows, length = x.shape[:2]
        reversed_indices = (lengths[:, None] - 1 - torch.arange(length)) % length + length * torch.arange(rows)[:, None]
        reversed_indices = reversed_indices.flatten()

        def reverse(y: Tensor) -> Tensor:
            return y.flatten(0, 1).index_select(0, reversed_indices).unflatten(0, (rows, length))

        return torch.cat([self.directions[0](x)[0], reverse(self.directions[1](reverse(x))[0])], -1)

    def load_weights(self, name: str, weights: dict[str, Tensor]) -> None:
        for d, direction in enumerate(["forward", "backward"]):
            prefix = f"{name}/{direction}/"
            matrix = weights.get(prefix + "input")
            if matrix is None:  # the layer that reads a word and its predicate: see Unified.encode_frames
                word, other, self_term = (weights[prefix + part] for part in ["word", "predicate", "self"])
                matrix = torch.cat(
                    [word[:-1], other[:-1], self_term[:-1], self_term[-1:] - other[-1:], word[-1:] + other[-1:]]
                )
            lstm, suffix = (self.directions[0], "_reverse" * d) if self.packed else (self.directions[d], "")
            parts = {"weight_ih": matrix[:-1].T, "weight_hh": weights[prefix + "state"].T, "bias_ih": matrix[-1]}
            for part, value in (parts | {"bias_hh": torch.zeros(1)}).items():
                getattr(lstm, f"{part}_l0{suffix}").copy_(value)


class Network(nn.Module):
    """Base class of both architectures. rolecast stores a linear layer as [inputs + 1, outputs], bias last."""

    def __init__(self, config: Row, packed: bool) -> None:
        super().__init__()
        self.config, self.packed, self.layer = config, packed, nn.ModuleDict()

    def add_linear(self, name: str, width: int, out: int) -> None:
        self.layer[name] = nn.Linear(width, out)

    def add_bilstm(self, name: str, width: int) -> None:
        self.layer[name] = BiLSTM(width, self.config["hidden"], self.packed)

    def apply_dropout(self, x: Tensor, rate_key: str = "dropout") -> Tensor:
        return F.dropout(x, self.config[rate_key], self.training)

    @torch.no_grad()
    def load_weights(self, weights: dict[str, Tensor]) -> None:
        for name, layer in self.layer.items():
            if isinstance(layer, BiLSTM):
                layer.load_weights(name, weights)
            else:
                layer.load_state_dict({"weight": weights[name][:-1].T, "bias": weights[name][-1]})

    def encode_sentences(self, vectors: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Map [rows, length, width] to predicate logits [rows, length, decoders] and the states for encode_frames."""
        raise NotImplementedError

    def encode_frames(self, states: Tensor, f: Frames) -> tuple[Tensor, Tensor | None]:
        """Return the logits of roles [frames, length, roles] and, if there are any, of senses [frames, senses]."""
        raise NotImplementedError


def build_predicate_flags(states: Tensor, f: Frames) -> Tensor:
    """Return [frames, length, 1], which is 1 on the predicate."""
    return (torch.arange(states.shape[1]) == f.predicates[:, None])[..., None].to(states.dtype)


def layer_norm(x: Tensor) -> Tensor:
    return F.layer_norm(x, x.shape[-1:])


class Biaffine(Network):
    """Cai and Lapata (2020)."""

    def __init__(self, config: Row, packed: bool, width: int, decoders: int, roles: int, senses: int) -> None:
        super().__init__(config, packed)
        projection, states, head = config["projection"], 2 * config["hidden"], config["head"]
        self.add_linear("predicate/head", width, IDENTIFIER_WIDTH)
        self.add_linear("predicate/decoder", IDENTIFIER_WIDTH, decoders)
        self.add_linear("projection", width, projection)
        self.add_linear("flag", 1, FLAG_WIDTH)
        for n in range(config["argument_layers"]):
            self.add_bilstm(f"argument/{n}", states if n else projection + FLAG_WIDTH)
        self.add_linear("role/word", states, head)
        self.add_linear("role/predicate", states, head)
        self.add_linear("role/biaffine", head, roles * head)
        self.add_linear("role/prior", head, roles)

    def encode_sentences(self, vectors: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        layer, x = self.layer, self.apply_dropout(vectors, "input_dropout")
        return layer["predicate/decoder"](layer["predicate/head"](x).relu()), layer["projection"](x).tanh()

    def encode_frames(self, states: Tensor, f: Frames) -> tuple[Tensor, Tensor | None]:
        layer = self.layer
        x = torch.cat([states.index_select(0, f.rows), layer["flag"](build_predicate_flags(states, f))], -1)
        for n in range(self.config["argument_layers"]):
            x = layer[f"argument/{n}"](x, f.lengths)
        x = self.apply_dropout(x)
        words = layer["role/word"](x).relu()
        predicate = layer["role/predicate"](x[torch.arange(len(x)), f.predicates]).relu()
        scorer = layer["role/biaffine"](predicate).unflatten(1, (-1, self.config["head"]))
        return words @ scorer.mT + layer["role/prior"](predicate)[:, None], None


class Unified(Network):
    """Conia, Bacciu and Navigli (2021)."""

    def __init__(self, config: Row, packed: bool, width: int, decoders: int, roles: int, senses: int) -> None:
        super().__init__(config, packed)
        self.activate = nn.SiLU() if config["activation"] == "swish" else nn.Mish()
        projection, states, head = config["projection"], 2 * config["hidden"], config["head"]
        self.add_linear("projection", width, projection)
        for n in range(config["sentence_layers"]):
            self.add_bilstm(f"sentence/{n}", projection + n * states)
        state_width = projection + config["sentence_layers"] * states
        self.add_linear("predicate/head", state_width, PREDICATE_WIDTH)
        self.add_linear("predicate/decoder", PREDICATE_WIDTH, decoders)
        self.add_linear("sense/head", state_width, head)
        self.add_linear("sense/decoder", head, senses)
        self.add_linear("argument/word", state_width, projection)
        self.add_linear("argument/predicate", state_width, projection)
        for n in range(config["argument_layers"]):
            self.add_bilstm(f"argument/{n}", n * states if n else 3 * projection + 1)
        self.add_linear("role/head", config["argument_layers"] * states, head)
        for part in ["word", "predicate", "self"]:
            self.add_linear(f"role/head/{part}", projection, head)
        self.add_linear("role/decoder", head, roles)

    def apply_head(self, name: str, x: Tensor) -> Tensor:
        return self.activate(self.layer[name](x))

    def encode_sentences(self, vectors: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        x = self.apply_head("projection", self.apply_dropout(layer_norm(vectors), "input_dropout"))
        for n in range(self.config["sentence_layers"]):
            x = torch.cat([x, self.apply_dropout(self.layer[f"sentence/{n}"](layer_norm(x), lengths))], -1)
        return self.layer["predicate/decoder"](self.apply_head("predicate/head", x)), x

    def encode_frames(self, states: Tensor, f: Frames) -> tuple[Tensor, Tensor | None]:
        layer, flag, predicate_states = self.layer, build_predicate_flags(states, f), states[f.rows, f.predicates]
        senses = layer["sense/decoder"](self.apply_dropout(self.apply_head("sense/head", predicate_states)))
        words = layer_norm(self.apply_dropout(self.apply_head("argument/word", states)))
        predicate = layer_norm(self.apply_dropout(self.apply_head("argument/predicate", predicate_states)))[:, None]
        # nn.LSTM accepts no precomputed gate inputs, so the predicate is concatenated to every word.
        x = torch.cat([words.index_select(0, f.rows), predicate * (1 - flag), predicate * flag, flag], -1)
        x = self.apply_dropout(layer["argument/0"](x, f.lengths))
        for n in range(1, self.config["argument_layers"]):
            x = torch.cat([x, self.apply_dropout(layer[f"argument/{n}"](layer_norm(x), f.lengths))], -1)
        predicate_term = torch.where(
            flag > 0, layer["role/head/self"](predicate), layer["role/head/predicate"](predicate)
        )
        hidden = layer["role/head"](x) + layer["role/head/word"](words).index_select(0, f.rows) + predicate_term
        return layer["role/decoder"](self.activate(hidden)), senses


def build_network(config: Row, packed: bool, width: int, decoders: list[Row]) -> Network:
    roles, senses = (sum(len(d[labels]) for d in decoders) for labels in ["roles", "senses"])
    architecture = Biaffine if config["architecture"] == "biaffine" else Unified
    return architecture(config, packed, width, len(decoders), roles, senses)
