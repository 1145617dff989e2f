"""What `sesame eval` does, from its arguments to the content of metrics.json."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

from accelerate import PartialState

from sesame_ros.data import bags, sources
from sesame_ros.data.bag_files import ANSWER, Bag, is_bag
from sesame_ros.engines.base import Engine
from sesame_ros.engines.loading import choose_model, load_engine
from sesame_ros.engines.presets import resolve
from sesame_ros.engines.sesame import SesameEngine
from sesame_ros.errors import DataError
from sesame_ros.evaluation import controls, runner, say, survey
from sesame_ros.evaluation.chat import Remembered
from sesame_ros.evaluation.conversation import DialogueFiles
from sesame_ros.evaluation.predictions import PredictionFiles
from sesame_ros.evaluation.report import write_report
from sesame_ros.evaluation.survey import Space
from sesame_ros.options import Options
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.endpoint import Endpoint
from sesame_ros.vision.images import read_image


@dataclass
class EvalJob:
    data: Path
    out: Path
    options: Options
    datasets: Sequence[str] = ()
    split: str = ""
    limit: int | None = None

    @cached_property
    def engine(self) -> Engine:
        return load_engine(self.options)

    def _claim(self, **settings: Any) -> PredictionFiles:
        files = PredictionFiles(self.out)
        files.claim({"data": str(self.data.resolve()), **settings})
        return files

    def _model_settings(self) -> dict[str, Any]:
        """What decides the answers, so that a resumed run cannot mix two models'."""
        self.options = replace(self.options, model=choose_model(self.options)[0])
        preset, digest = resolve(self.options.model), hashlib.sha256()
        for part in map(
            Path, filter(lambda value: isinstance(value, str) and value, vars(preset).values())
        ):
            for file in sorted(part.glob("*.safetensors")):  # a folder that was trained further
                digest.update(f"{file.name} {file.stat().st_size}".encode())
                with file.open("rb") as opened:
                    digest.update(opened.read(32 << 20))
        if self.options.objects:  # more may have been taught since
            for file in sorted(filter(Path.is_file, Path(self.options.objects).rglob("*"))):
                digest.update(file.read_bytes())
        named = {
            k: v
            for k, v in asdict(self.options).items()
            if k not in ("device", "threads", "compile")
        }
        return {**named, "preset": repr(preset), "weights": digest.hexdigest()[:16]}

    def survey(
        self, questions: Path, topic: str, every: float, space: Space | None = None
    ) -> dict[str, Any]:
        if not 0 <= every < math.inf:
            raise DataError(f"--every must be 0 seconds or more, not {every}")
        asked, bag = survey.read_questions(questions), Bag(self.data)
        topic = survey.camera_topic(bag, topic)
        named = {name: it for name, it in asdict(space or Space()).items() if it}
        settings = self._model_settings() | named
        self._claim(**settings, bag=bag.fingerprint, questions=asked, topic=topic, every=every)
        return survey.survey(self.engine, bag, topic, asked, every, self.out, self.limit, space)

    def _source(self, path: Path, bag: Bag | None = None) -> sources.QuerySource:
        if is_bag(path):
            return bags.from_bag(bag or Bag(path), self.datasets, self.limit)
        if any(path.glob("*.mcap")) or any(path.glob("*.db3")):
            raise DataError(
                f"the bag {path} has no metadata.yaml: name its one file, or try ros2 bag reindex"
            )
        return sources.from_folder(path, self.datasets, self.split, self.limit)

    def score(
        self,
        judge: Endpoint | None = None,
        truth: Path | None = None,
        rerun: bool = False,
        shuffle_photos: bool = False,
        swap_seg: bool = False,
        converse: bool = False,
    ) -> dict[str, Any] | None:
        """Under accelerate, all processes share `out`, and only the first returns scores."""
        bag = Bag(self.data) if is_bag(self.data) else None
        recorded = bag is not None and bool(bag.topics_of(ANSWER)) and not rerun
        if truth and not recorded:
            raise DataError(f"--truth is for a bag with recorded answers, and {self.data} has none")
        if converse and (recorded or shuffle_photos):
            raise DataError("--converse needs the model's own answers, about the right photos")
        if bag and (shuffle_photos or swap_seg):
            raise DataError("--shuffle-photos and --swap-seg need a folder, not a bag")
        source, notes = self._source(truth) if truth else self._source(self.data, bag), []
        if shuffle_photos:
            source = sources.with_shuffled_photos(source)
            notes.append(
                "A control: each query was given another query's photo. Only See means anything."
            )
        if unmasked := sum(not sample.has_masks for sample in source.samples):
            notes.append(f"cIoU and gIoU are left out: {unmasked} queries have boxes but no masks.")
        on_cpu = Runtime.choose(self.options.device).device.type == "cpu"
        state = PartialState(cpu=on_cpu, timeout=timedelta(days=1))
        if state.num_processes > 1 and not on_cpu:
            self.options = replace(self.options, device=str(state.device))
        with state.main_process_first():
            settings = {"model": "recorded"} if recorded else self._model_settings()
            files = self._claim(
                **settings, split=self.split or "val", shuffle_photos=shuffle_photos
            )
        if swap_seg and not isinstance(self.engine, SesameEngine):
            raise DataError(
                f"--swap-seg needs a SESAME model, and {self.options.model} writes no [SEG]"
            )
        dialogues = DialogueFiles(self.out, source, state.process_index) if converse else None
        if not recorded:
            share = state.process_index, state.num_processes
            runner.predict(lambda: self.engine, source, files, *share, dialogues)
        state.wait_for_everyone()
        state.destroy_process_group()
        if not state.is_main_process:
            return None

        model = self.options.model
        if bag and recorded:
            model = runner.score_recorded(bags.recorded_answers(bag), source, files)
            source.problems += bag.problems if truth else []
        else:
            notes += resolve(model).caveats()
        raters = {"sentence_similarity": say.sentence_similarity()}
        if judge:
            raters["say"] = say.clair(Remembered(judge, judge.model, self.out / "verdicts.jsonl"))
        predictions = runner.collect(source, files)
        scores = {"model": model, "data": self.data.resolve().name, "notes": notes}
        scores |= runner.evaluate(source, predictions, raters)
        scores |= dialogues.scores() if dialogues else {}
        if swap_seg and isinstance(engine := self.engine, SesameEngine):
            probe = controls.probe(
                engine, source.samples, lambda photo: engine.observe(read_image(photo))
            )
            scores["ciou_swapped"] = probe.scores.get("ciou_swapped")  # type: ignore[assignment]
        write_report(self.out / "report.html", scores, source, predictions, files)
        return scores
