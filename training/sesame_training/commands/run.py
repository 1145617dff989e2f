"""`sesame train commands`: fit the tagger, and check it on the HuRIC commands that it never saw."""

from __future__ import annotations

import json
import logging
import random
from collections import defaultdict
from itertools import islice
from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch.nn.functional import cross_entropy
from tqdm import tqdm

from sesame_ros.data import datasets
from sesame_ros.evaluation.commands import read_commands, score_commands
from sesame_ros.language.tagger import FILE_NAME, Tagger, read_tagger
from sesame_ros.language.tags import Act, Role, Span
from sesame_ros.language.text import split_words
from sesame_ros.runtime.checkpoints import open_tensors
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.files import write_bytes
from sesame_ros.runtime.hub import fetch
from sesame_training.commands.grammar import Tagged
from sesame_training.commands.recipe import CommandsRecipe
from sesame_training.commands.sentences import sentences

log = logging.getLogger(__name__)
_BATCH = 32
_HOLD_OUT_EVERY = 4
_UNTAGGED = -100
_NOISE = 0.15  # of the word vectors' spread, so that it learns from their neighbours too
# torch's names for the parts of a layer, and BERT's.
_PARTS = {
    "self_attn.out_proj": "attention.output.dense",
    "norm1": "attention.output.LayerNorm",
    "linear1": "intermediate.dense",
    "linear2": "output.dense",
    "norm2": "output.LayerNorm",
}
Row = tuple[list[int], int, list[int], list[int]]  # pieces, the act, and each piece's span and role


def pretrained(recipe: CommandsRecipe, plain: list[str]) -> Tagger:
    """The encoder's first layers, and its English word pieces."""
    folder = fetch(recipe.encoder)
    ids, bert = (
        Tokenizer.from_file(str(folder / "tokenizer.json")).get_vocab(),
        open_tensors(folder),
    )
    pieces = ["[UNK]", "[CLS]", *sorted(p for p in ids if p.isascii() and not p.startswith("["))]
    words = bert["embeddings.word_embeddings.weight"][[ids[piece] for piece in pieces]]
    tagger = Tagger(pieces, words.shape[1], recipe.layers, plain)
    positions = bert["embeddings.position_embeddings.weight"][: len(tagger.positions)]
    first_segment = bert["embeddings.token_type_embeddings.weight"][0]
    state = {"words": words, "positions": positions + first_segment}
    for kind in ("weight", "bias"):
        state[f"norm.{kind}"] = bert[f"embeddings.LayerNorm.{kind}"]
        for layer in range(recipe.layers):
            ours, theirs = f"layers.{layer}", f"encoder.layer.{layer}"
            state |= {f"{ours}.{a}.{kind}": bert[f"{theirs}.{b}.{kind}"] for a, b in _PARTS.items()}
            state[f"{ours}.self_attn.in_proj_{kind}"] = torch.cat(
                [bert[f"{theirs}.attention.self.{it}.{kind}"] for it in ("query", "key", "value")]
            )
    tagger.load_state_dict(state, strict=False)
    return tagger


def _expressions(recipe: CommandsRecipe, data: Path) -> list[str]:
    texts = [sample.text for sample in datasets.load(data, recipe.datasets, "train")]
    if recipe.box_expressions:
        lines = (data / recipe.box_expressions).read_bytes().splitlines()
        texts += [json.loads(line)["sent"] for line in lines if line.strip()]
    return sorted({text for text in texts if split_words(text)})


def _batches(tagger: Tagger, examples: list[tuple[Tagged, Act]], seed: int) -> list[list[Row]]:
    """Sentences of one length go together, so nothing is padded."""
    by_length = defaultdict(list)
    for words, act in examples:
        ids, starts = tagger.split([word.text for word in words])
        spans, roles = [_UNTAGGED] * len(ids), [_UNTAGGED] * len(ids)
        for at, word in zip(starts, words, strict=True):
            spans[at] = _UNTAGGED if word.span is None else int(word.span)
            roles[at] = (
                _UNTAGGED if word.role is None or word.span is Span.OTHER else int(word.role)
            )
        by_length[len(ids)].append((ids, int(act), spans, roles))
    batches = [
        group[start : start + _BATCH]
        for group in by_length.values()
        for start in range(0, len(group), _BATCH)
    ]
    random.Random(seed).shuffle(batches)
    return batches


def _fit(tagger: Tagger, batches: list[list[Row]], rate: float) -> None:
    heads = [*tagger.act.parameters(), *tagger.span.parameters(), *tagger.role.parameters()]
    body = [tagger.positions, *tagger.norm.parameters(), *tagger.layers.parameters()]
    optimizer = torch.optim.AdamW([{"params": body}, {"params": heads}], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, [rate, 10 * rate], len(batches), pct_start=0.05, anneal_strategy="linear"
    )
    noise, has_bfloat16 = _NOISE * tagger.words.std(), Runtime.choose("cpu").dtype == torch.bfloat16
    for batch in (bar := tqdm(batches, "Training", unit="step", mininterval=10)):
        ids, *labels = map(torch.tensor, zip(*batch, strict=True))
        vectors = tagger.words[ids]
        with torch.autocast("cpu", enabled=has_bfloat16):
            logits = tagger(vectors + noise * torch.randn_like(vectors))
        losses = [
            cross_entropy(each.float().flatten(0, -2), label.flatten(), reduction="sum") / _BATCH
            for each, label in zip(logits, labels, strict=True)
        ]
        optimizer.zero_grad()
        (loss := 2 * losses[0] + losses[1] + losses[2]).backward()
        torch.nn.utils.clip_grad_norm_(body, 2.0)
        optimizer.step()
        schedule.step()
        bar.set_postfix(loss=loss.item(), refresh=False)


def train_commands(recipe: CommandsRecipe, data: Path, out: Path) -> None:
    """Writes `out`/parser.safetensors."""
    huric = read_commands(data / recipe.huric)
    seen = [row for index, row in enumerate(huric) if index % _HOLD_OUT_EVERY]
    source = sentences(Path(recipe.grammar), _expressions(recipe, data), seen, recipe.seed)
    examples = list(islice(source, recipe.sentences))
    plain = {word.text for words, _ in examples for word in words if word.role is Role.PLAIN}
    torch.manual_seed(recipe.seed)
    tagger = pretrained(recipe, sorted(plain))
    _fit(tagger, _batches(tagger, examples, recipe.seed), recipe.learning_rate)
    out.mkdir(parents=True, exist_ok=True)
    write_bytes(out / FILE_NAME, tagger.serialised())
    scores = score_commands(huric[::_HOLD_OUT_EVERY], read_tagger(out))
    log.info("Held out: %d of %d commands right", scores["right"], scores["commands"])
