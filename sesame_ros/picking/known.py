"""An answer about an object that is known by its id, from an earlier answer or from a search."""

from __future__ import annotations

from dataclasses import replace

from sesame_ros.answer import Answer, Instance, Outcome, Query
from sesame_ros.engines.base import Engine
from sesame_ros.engines.scene import Scene
from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.language import speech
from sesame_ros.objects.identities import Identities
from sesame_ros.objects.landmarks import Landmark
from sesame_ros.reasoning.answers import Answerer
from sesame_ros.reasoning.evaluator import Evaluator
from sesame_ros.runtime.progress import Progress

_CLEARLY_NEARER = 2.0  # times: else either of two twins may be the one, since poses drift


def ask_about(
    engine: Engine,
    scene: Scene,
    query: Query,
    id_: int,
    identities: Identities,
    landmark: Landmark | None,
    progress: Progress,
) -> Answer:
    """FOUND if that very object is in the upright `scene`, and else UNCERTAIN.

    `identities` has looked at the scene, and `landmark` is where the object stood, in the scene's
    frame. The query's text may be empty. It only says where the object goes and how to hold it.
    """
    last_seen = identities.last_seen(id_)
    if not (known := last_seen[1] if last_seen else landmark):
        cause = f"the object {id_} is in no recent answer, nor in the memory at a place in tf"
        return Answer.failed(SesameError(cause, ErrorCode.BAD_QUERY), query)
    label = known.label
    wanted = engine.parse(Query(label, bare=True)).wanted
    kind = (
        str(wanted[0].looks) if wanted else label
    )  # "on the left" held only from where it was said
    query = query if query.text.strip() else replace(query, text=label, bare=True)

    def of_its_kind() -> list[Instance]:
        answer = engine.ask(scene, Query(kind, bare=True), progress)
        if answer.outcome is Outcome.ERROR:
            raise SesameError(answer.error_msg, answer.error_code)
        return answer.instances if answer.outcome in (Outcome.FOUND, Outcome.AMBIGUOUS) else []

    def work(seen: Scene) -> Answer:
        found = identities.find_again(*last_seen, of_its_kind) if last_seen else None
        if not found and landmark:
            found = _standing_at(landmark, of_its_kind())
        if not found:
            reply = speech.lost(speech.without_article(kind))
            return Answer(Outcome.UNCERTAIN, 0.5, reply, label)
        instances, reply = [replace(found, label=label, id=id_)], speech.Voice().finds(label, False)
        answer = Answer(Outcome.FOUND, found.score, reply, label, instances)
        request = engine.parse(query)
        if request.unparsed:
            answer.warnings.append(f"not understood: {request.unparsed}")
        evaluator = Evaluator(engine.finder(seen, query, progress), engine.thresholds)
        return Answerer(evaluator).finish(request, answer)

    return engine.guarded(scene, query, work)


def _standing_at(landmark: Landmark, instances: list[Instance]) -> Instance | None:
    gaps = sorted(
        (landmark.apart_after_drift(Landmark.of(each.label, each.box3d, 0)), index)
        for index, each in enumerate(instances)
        if each.box3d
    )
    near = [(gap, index) for gap, index in gaps if gap < 1]
    if not near or (near[1:] and near[1][0] < _CLEARLY_NEARER * near[0][0]):
        return None
    return instances[near[0][1]]
