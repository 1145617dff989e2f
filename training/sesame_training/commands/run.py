"""`sesame train commands`: fit the tagger, and check it on the HuRIC commands that it never saw."""

from __future__ import annotations

import json
import logging
import random
from collections import Counter, defaultdict
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save
from tokenizers import Tokenizer
from torch import nn
from torch.nn.functional import cross_entropy, dropout
from tqdm import tqdm

from sesame_ros.data import datasets
from sesame_ros.evaluation.commands import read_commands, score_commands
from sesame_ros.language import tagger
from sesame_ros.language.tagger import Intent, Lexicon, Tag, Tagger
from sesame_ros.runtime.checkpoints import open_tensors
from sesame_ros.runtime.hub import fetch
from sesame_training.commands.grammar import Tagged
from sesame_training.commands.recipe import CommandsRecipe
from sesame_training.commands.sentences import sentences

log = logging.getLogger(__name__)
_VECTOR_WIDTH, _LEARNED_WIDTH, _COMMON_WORDS = 64, 31, 400
_BATCH = 48
_HOLD_OUT_EVERY = 4
_UNTAGGED = -100


class Network(nn.Module):
    """What `Tagger` computes, in torch."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.common = nn.Embedding(_COMMON_WORDS + 1, _LEARNED_WIDTH)
        width = _VECTOR_WIDTH + 1 + _LEARNED_WIDTH
        self.lstm = nn.LSTM(width, hidden, tagger.LAYERS, batch_first=True, bidirectional=True)
        self.intent, self.tag = nn.Linear(2 * hidden, len(Intent)), nn.Linear(2 * hidden, len(Tag))

    def forward(self, vectors: torch.Tensor, ids: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """(batch, words, width) and (batch, words), to logits of intents and of tags."""
        if self.training:  # so that it learns to read a word from its neighbours too
            vectors = vectors + 0.4 * torch.randn_like(vectors)
            hidden = torch.rand(ids.shape)
            vectors, ids = vectors * (hidden > 0.02)[..., None], ids * (hidden > 0.15)
        states = self.lstm(torch.cat([vectors, self.common(ids)], -1))[0]
        states = dropout(states, 0.1, self.training)
        return self.intent(states.amax(1)), self.tag(states)


def pretrained_lexicon(model: str) -> Lexicon:
    """The model's English word pieces, with their vectors' main components, whitened."""
    folder = fetch(model)
    ids = Tokenizer.from_file(str(folder / "tokenizer.json")).get_vocab()
    pieces = ["[UNK]", *sorted(p for p in ids if p.isascii() and not p.startswith("["))]
    [table] = [t for name, t in open_tensors(folder).items() if "word_embeddings" in name]
    vectors = nn.functional.normalize(table[[ids[piece] for piece in pieces]].float())
    vectors -= vectors.mean(0)
    vectors = vectors @ torch.linalg.eigh(vectors.T @ vectors)[1][:, -_VECTOR_WIDTH:]
    return Lexicon(pieces, (32 * vectors / vectors.std(0)).round().clamp(-127, 127).char().numpy())


def _expressions(recipe: CommandsRecipe, data: Path) -> list[str]:
    texts = [sample.text for sample in datasets.load(data, recipe.datasets, "train")]
    if recipe.box_expressions:
        lines = (data / recipe.box_expressions).read_bytes().splitlines()
        texts += [json.loads(line)["sent"] for line in lines if line.strip()]
    return sorted({text for text in texts if tagger.split_words(text)})


def _batches(examples: list[tuple[Tagged, Intent]], seed: int) -> list[list[tuple[Tagged, Intent]]]:
    """Sentences of one length go together, so nothing is padded."""
    by_length = defaultdict(list)
    for example in examples:
        by_length[len(example[0])].append(example)
    batches = [
        group[start : start + _BATCH]
        for group in by_length.values()
        for start in range(0, len(group), _BATCH)
    ]
    random.Random(seed).shuffle(batches)
    return batches


def _fit(
    recipe: CommandsRecipe,
    examples: list[tuple[Tagged, Intent]],
    lexicon: Lexicon,
    common: list[str],
) -> Network:
    torch.manual_seed(recipe.seed)
    network, batches = Network(recipe.hidden), _batches(examples, recipe.seed)
    optimizer = torch.optim.AdamW(network.parameters(), recipe.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, recipe.learning_rate, total_steps=len(batches), pct_start=0.1
    )
    vector_of, id_of = cache(lexicon), {word: i for i, word in enumerate(common, 1)}
    for batch in tqdm(batches, "Training", unit="step", mininterval=2):
        vectors = np.array([[vector_of(word) for word, _ in words] for words, _ in batch])
        ids = torch.tensor([[id_of.get(word, 0) for word, _ in words] for words, _ in batch])
        tags = [_UNTAGGED if tag is None else int(tag) for words, _ in batch for _, tag in words]
        intent_logits, tag_logits = network(torch.from_numpy(vectors), ids)
        intents = torch.tensor([int(intent) for _, intent in batch])
        loss = 2 * cross_entropy(intent_logits, intents, reduction="sum")
        loss += cross_entropy(tag_logits.flatten(0, 1), torch.tensor(tags), reduction="sum")
        optimizer.zero_grad()
        (loss / _BATCH).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimizer.step()
        schedule.step()
    return network.eval()


def save_tagger(network: Network, lexicon: Lexicon, common: list[str], out: Path) -> None:
    tensors = {name: tensor.half().numpy() for name, tensor in network.state_dict().items()}
    about = {
        "format_version": str(tagger.FORMAT_VERSION),
        "pieces": json.dumps(lexicon.pieces, separators=(",", ":")),
        "common": json.dumps(common),
    }
    out.mkdir(parents=True, exist_ok=True)
    (out / tagger.FILE_NAME).write_bytes(save({**tensors, "vectors": lexicon.vectors}, about))


def train_commands(recipe: CommandsRecipe, data: Path, out: Path) -> None:
    """Writes `out`/tagger.safetensors."""
    huric, lexicon = read_commands(data / recipe.huric), pretrained_lexicon(recipe.word_vectors)
    seen = [row for index, row in enumerate(huric) if index % _HOLD_OUT_EVERY]
    source = sentences(Path(recipe.grammar), _expressions(recipe, data), seen, recipe.seed)
    examples = list(islice(source, recipe.sentences))
    counts = Counter(word for words, _ in examples for word, _ in words)
    common = [word for word, _ in counts.most_common(_COMMON_WORDS)]
    save_tagger(_fit(recipe, examples, lexicon, common), lexicon, common, out)
    scores = score_commands(huric[::_HOLD_OUT_EVERY], Tagger(out))
    log.info("Held out: %d of %d commands right", scores["right"], scores["commands"])
