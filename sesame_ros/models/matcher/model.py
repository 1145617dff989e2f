"""The learned part of the cascade: from evidence to which region, and whether any."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import save_file
from torch import nn

from sesame_ros.migrations.matcher import upgrade
from sesame_ros.models.matcher.evidence import (
    GRAMMAR,
    LAYOUT,
    PHRASE_SCORES,
    TRUST,
    Evidence,
    Lexicon,
)
from sesame_ros.models.matcher.reading import WordLists
from sesame_ros.models.matcher.untaught import NounJudge
from sesame_ros.models.regions.boxes import box_area
from sesame_ros.models.regions.encoders import EncoderConfig
from sesame_ros.runtime.checkpoints import check_tensors, check_version, open_shard
from sesame_ros.runtime.files import replacing_in
from sesame_ros.runtime.hub import read_json

FORMAT_VERSION = 2
MANIFEST, WEIGHTS = "matcher.json", "matcher.safetensors"
_NEVER = -1e4
_RELATIONS = 7
_VECTORS = ("open_vectors", "appearance_vectors", "mean_crop")


class Judgement(NamedTuple):
    """Logits."""

    presence: torch.Tensor  # ()
    choice: torch.Tensor  # (regions,) softmax: the one that is meant, if the premise is true
    fit: torch.Tensor  # (regions,) sigmoid: each one that the words describe
    intended: torch.Tensor  # (regions + 1,) softmax: if the premise is false; last is "none"


def _mlp(inputs: int, hidden: int, outputs: int, dropout: float = 0.1) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.GELU(), nn.Dropout(dropout), nn.Linear(hidden, outputs)
    )


def _relations(boxes: torch.Tensor) -> torch.Tensor:
    """(batch, r, r, _RELATIONS): how each other region lies from this one."""
    centres = (boxes[..., :2] + boxes[..., 2:]) / 2
    size = box_area(boxes.flatten(0, 1)).view(*boxes.shape[:2], 1).sqrt()
    measures = torch.cat([centres, size], 2)
    difference = (12 * (measures[:, None] - measures[:, :, None])).tanh()
    lower = (12 * (boxes[:, None, :, 3:] - boxes[:, :, None, 3:])).tanh()
    return torch.cat([difference, -difference, lower], 3).relu()


class Judge(nn.Module):
    def __init__(self, meaning_width: int, width: int = 64, tokens: int = len(GRAMMAR)) -> None:
        super().__init__()
        self.grammar = nn.Embedding(tokens, 24, padding_idx=0)
        self.meaning = nn.Sequential(nn.Dropout(0.3), nn.Linear(meaning_width, 14, bias=False))
        self.reader = nn.GRU(40, width // 2, batch_first=True, bidirectional=True)
        self.word_scores = nn.Linear(2 * PHRASE_SCORES, width)
        self.word_gain = nn.Linear(width, 2 * width)
        self.word_mix = _mlp(width, width, width)
        self.look = _mlp(2 * width + 2 * PHRASE_SCORES + 3, 2 * width, width)
        self.is_peer = nn.Linear(width, 1)
        self.place = _mlp(LAYOUT + _RELATIONS, width, width)
        self.place_gain = nn.Linear(2 * width, width)
        self.region = _mlp(3 * width, 2 * width, width)
        self.per_region = _mlp(2 * width, width, 3)
        self.overall = _mlp(4 * width + 2, width, 2, dropout=0.2)

    def forward(self, evidence: Evidence) -> Judgement:
        """Takes and returns a batch."""
        said, real = (evidence.grammar > 0)[..., None], evidence.real[..., None]
        tokens = [
            self.grammar(evidence.grammar),
            evidence.roles,
            self.meaning(4 * evidence.meanings),
        ]
        packed = nn.utils.rnn.pack_padded_sequence(
            torch.cat(tokens, 2), said.sum((1, 2)), batch_first=True, enforce_sorted=False
        )
        words, _ = nn.utils.rnn.pad_packed_sequence(self.reader(packed)[0], batch_first=True)
        sentence = _pool(words, said, 1)

        # Does each region look as described? One word that does not fit is enough to deny.
        gain, shift = self.word_gain(words)[:, None].chunk(2, 3)
        cells = self.word_mix(self.word_scores(evidence.words.flatten(3)) * (1 + gain) + shift)
        trust = evidence.layout[..., TRUST]
        look = self.look(
            torch.cat([_pool(cells, said[:, None], 2), evidence.whole.flatten(2), trust], 2)
        )

        # "Left" means left of the others that look the part.
        peers = self.is_peer(look).sigmoid() * real
        ranks = (_relations(evidence.boxes) * peers[:, None]).sum(2)
        place = self.place(torch.cat([evidence.layout, ranks], 2))
        placed = place * self.place_gain(sentence)[:, None]
        regions = look + self.region(torch.cat([look, place, placed], 2))

        best = regions.where(real, _NEVER).amax(1)
        scores = self.per_region(torch.cat([regions, regions - best[:, None]], 2))
        choice, fit, intended = scores.where(real, _NEVER).unbind(2)
        chosen = (choice.softmax(1)[..., None] * regions).sum(1)
        peaks = torch.stack([fit.amax(1), choice.softmax(1).amax(1)], 1)
        presence, nothing = self.overall(torch.cat([best, chosen, sentence, peaks], 1)).unbind(1)
        return Judgement(presence, choice, fit, torch.cat([intended, nothing[:, None]], 1))


def _pool(values: torch.Tensor, real: torch.Tensor, axis: int) -> torch.Tensor:
    mean = (values * real).sum(axis) / real.sum(axis)
    return torch.cat([mean, values.where(real, _NEVER).amax(axis)], -1)


def batch(evidences: list[Evidence]) -> Evidence:
    def padded(tensors: list[torch.Tensor]) -> torch.Tensor:
        shape = map(max, zip(*(tensor.shape for tensor in tensors), strict=True))
        joined = tensors[0].new_zeros(len(tensors), *shape)
        for row, tensor in zip(joined, tensors, strict=True):
            row[tuple(map(slice, tensor.shape))] = tensor
        return joined

    return Evidence(*(padded([getattr(e, f.name) for e in evidences]) for f in fields(Evidence)))


@dataclass
class Matcher:
    """Judges trained from different seeds, averaged, and the encoders that they learned from."""

    encoders: EncoderConfig
    lexicon: Lexicon
    judges: nn.ModuleList
    nouns: frozenset[str]  # those that it saw often in training
    calibration: tuple[float, float] = (1.0, 0.0)  # scale and shift of the presence logit
    untaught: NounJudge | None = None

    def judge_batch(self, evidence: Evidence) -> Judgement:
        each = zip(*(judge(evidence) for judge in self.judges), strict=True)
        mean = Judgement(*(torch.stack(logits).mean(0) for logits in each))
        return mean._replace(presence=self.calibration[0] * mean.presence + self.calibration[1])

    def __call__(self, evidence: Evidence) -> Judgement:
        return Judgement(*(logits[0] for logits in self.judge_batch(batch([evidence]))))

    def save(self, folder: Path, **notes: Any) -> None:
        halves = {name: getattr(self.lexicon, name).half().contiguous() for name in _VECTORS}
        manifest = {
            "format_version": FORMAT_VERSION,
            "encoders": asdict(self.encoders),
            "judges": len(self.judges),
            "calibration": self.calibration,
            "untaught": self.untaught and asdict(self.untaught),
            **notes,
            "nouns": "|".join(sorted(self.nouns)),
            "lexicon": "|".join(self.lexicon.words),
            "word_lists": self.lexicon.lists.text,
        }
        with replacing_in(folder, last=MANIFEST) as new:
            save_file({**self.judges.state_dict(), **halves}, new / WEIGHTS)
            (new / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")

    @classmethod
    def load(cls, folder: Path) -> Matcher:
        manifest, tensors = read_json(folder / MANIFEST), open_shard(folder / WEIGHTS)
        check_version(folder, manifest.get("format_version"), FORMAT_VERSION)
        manifest = upgrade(manifest)
        vectors = {name: tensors.pop(name).float() for name in _VECTORS}
        lists = WordLists(manifest["word_lists"])
        lexicon = Lexicon(manifest["lexicon"].split("|"), **vectors, lists=lists)
        judges = nn.ModuleList(
            Judge(len(lexicon.mean_crop), tokens=len(lists.tokens))
            for _ in range(manifest["judges"])
        )
        check_tensors(folder / WEIGHTS, judges.state_dict(), tensors)
        judges.load_state_dict(tensors)
        judges.eval().requires_grad_(False)
        encoders, nouns = EncoderConfig(**manifest["encoders"]), manifest["nouns"].split("|")
        untaught = manifest["untaught"] and NounJudge(**manifest["untaught"])
        return cls(encoders, lexicon, judges, frozenset(nouns), manifest["calibration"], untaught)
