"""The paper's central comparison, as one plot, from two runs of `sesame eval` on the same queries.

The chain is the model that was tuned on true premises only, behind an untuned LMM that is asked
whether the thing is there. Its threshold is the best one for these very queries, which favours it.
"""

from __future__ import annotations

import json
from argparse import ArgumentParser
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch
from matplotlib.figure import Figure
from tqdm import tqdm

from sesame_ros.data import datasets
from sesame_ros.data.samples import Sample, by_photo
from sesame_ros.engines.cascade.engine import existence_question
from sesame_ros.engines.scene import Scene
from sesame_ros.engines.talker import Talker
from sesame_ros.evaluation.metrics import FALSE_SHARES, summarise
from sesame_ros.evaluation.predictions import Prediction, PredictionFiles
from sesame_ros.models.lmm.hub_lmm import HubLmm
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.images import read_image


@torch.inference_mode()
def yes_logits(lmm: str, samples: list[Sample]) -> dict[str, float]:
    talker, logits = Talker(HubLmm(lmm, Runtime.choose())), {}
    for photo, group in tqdm(list(by_photo(samples)), "Seeing", unit="photo"):
        scene = Scene(read_image(photo))
        for sample in group:
            logits[sample.id] = talker.yes_logit(scene, existence_question(sample.text), Progress())
    return logits


def chained(
    samples: list[Sample], segmenter: dict[str, Prediction], logits: dict[str, float]
) -> Iterator[Prediction]:
    threshold = max(
        logits.values(), key=lambda cut: sum((logits[s.id] >= cut) == s.present for s in samples)
    )
    for sample in samples:
        if logits[sample.id] >= threshold:
            yield segmenter[sample.id]
        else:
            missed = sample.shape.area if sample.present else 0
            yield replace(
                segmenter[sample.id], outcome="ABSENT", presence=0.0, intersection=0, union=missed
            )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--true-only", type=Path, required=True, help="an --out of sesame eval")
    parser.add_argument("--joint", type=Path, required=True, help="likewise")
    parser.add_argument("--split", default="val")
    parser.add_argument("--lmm", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    parser.add_argument("--out", type=Path, default=Path("false-premises.png"))
    args = parser.parse_args()
    true_only, joint = (PredictionFiles(each).latest() for each in (args.true_only, args.joint))
    samples = [s for s in datasets.load(args.data, (), args.split) if s.id in true_only]
    if not samples or any(sample.id not in joint for sample in samples):
        parser.error(f"--joint must have answered every {args.split} query of --true-only")
    logits = yes_logits(args.lmm, samples)
    arms = {
        "Fine-tuned on true premises only": summarise([true_only[s.id] for s in samples]),
        "The same, behind a See step": summarise(list(chained(samples, true_only, logits))),
        "Trained jointly": summarise([joint[s.id] for s in samples]),
    }
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    for axes, title in zip(figure.subplots(1, 2), ("See", "cIoU"), strict=True):
        for (name, scores), marker in zip(arms.items(), "s^o", strict=True):
            values = [scores["sweep"][str(share)][title.lower()] for share in FALSE_SHARES]
            axes.plot(FALSE_SHARES, values, marker=marker, label=name)
        axes.set(xlabel="False premises, %", ylabel=f"{title}, %", xticks=FALSE_SHARES)
        axes.set_ylim(bottom=0)
    figure.axes[0].legend(loc="lower left", frameon=False, fontsize="small")
    figure.savefig(args.out, dpi=100)
    for name, scores in arms.items():
        shown = {key: scores[key] for key in ("queries", "photos", "see", "ciou", "sweep")}
        print(name, json.dumps(shown | {"ciou_interval": scores["intervals"].get("ciou")}))


if __name__ == "__main__":
    main()
