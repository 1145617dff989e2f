"""Words for one thing. They are said only if asking for them finds that thing alone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from sesame_ros.answer import Query
from sesame_ros.language.parser import parse
from sesame_ros.language.speech import without_article
from sesame_ros.language.tags import Role
from sesame_ros.language.text import ORDINALS
from sesame_ros.language.vocabulary import shipped
from sesame_ros.reasoning import ranks
from sesame_ros.reasoning.evaluator import Evaluator, Verdict
from sesame_ros.reasoning.things import Finder, Thing
from sesame_ros.vision.colours import colour_shares

MAX_DESCRIBED = 4
_IS_COLOUR = 0.5  # share of a mask's pixels
_ENDS = {Role.LEFT: ("on the left", "on the right"), Role.TOP: ("at the top", "at the bottom")}


def in_order(things: Sequence[Thing], finder: Finder) -> list[Thing]:
    """As they are spoken of, and as "the second" counts."""
    steps = ranks.costs(ranks.reading_order(things), things, finder.eye)
    return [things[index] for index in steps.argsort()]


def colour_of(thing: Thing, finder: Finder) -> str:
    """Empty if no one colour has most of it."""
    shares = colour_shares(finder.pixels(thing), thing.mask)
    return next((name for name, share in shares.items() if share > _IS_COLOUR), "")


def places_among(thing: Thing, peers: Sequence[Thing], finder: Finder) -> list[str]:
    """Templates such as "the {} on the left". None for the memory: a room has no left."""
    if thing.is_remembered:
        return []
    ordered, order = in_order(peers, finder), ranks.reading_order(peers)
    at, (first, last) = ordered.index(thing), _ENDS[order]
    if len(peers) == 1:
        across = thing.centre[0] / thing.size[0]
        return [f"the {{}} {first if across < 0.4 else last if across > 0.6 else 'in the middle'}"]
    ends = {0: first, len(peers) - 1: last} | ({1: "in the middle"} if len(peers) == 3 else {})
    counted = [f"the {it} {{}} from the {order.name.lower()}" for it in ORDINALS[at : at + 1]]
    return [f"the {{}} {ends[at]}"] if at in ends else counted


def verdict_on(phrase: str, evaluator: Evaluator) -> Verdict:
    return evaluator.evaluate(parse(Query(phrase, bare=True)).wanted[0])


def picking_out(
    thing: Thing, phrases: Iterable[str], evaluator: Evaluator
) -> tuple[str, Verdict] | None:
    """The first phrase that finds it, with its place added if others fit too."""
    least = max(evaluator.thresholds.found_above, evaluator.thresholds.suggest_above)

    def ways(phrase: str) -> Iterator[tuple[str, Verdict]]:
        yield phrase, (verdict := verdict_on(phrase, evaluator))
        peers = verdict.fitting if verdict.presence >= least else []
        for own in [peer for peer in peers if peer.is_same(thing)][: len(peers) > 1]:
            for template in places_among(own, peers, evaluator.finder):
                placed = template.format(without_article(phrase))
                yield placed, verdict_on(placed, evaluator)

    for phrase, verdict in (way for each in phrases for way in ways(each)):
        if verdict.presence >= least and evaluator.is_sure(verdict):
            first, *others = verdict.fitting
            if (thing.is_remembered and any(map(thing.is_same, verdict.fitting))) or (
                not others and first.is_same(thing)
            ):
                return phrase, verdict
    return None


def descriptions(things: Sequence[Thing], noun: str, finder: Finder) -> list[str]:
    """Words for each candidate in order, for "which one?". None if they cannot be told apart."""
    if not 2 <= len(things) <= MAX_DESCRIBED or things[0].is_remembered:
        return []
    steps = ranks.costs(ranks.reading_order(things), things, finder.eye)
    steps.sort()
    if min(steps[1:] - steps[:-1]) < 1.5:
        return []
    is_person = shipped().is_a(noun, "person")  # people are not called by a colour
    colours = {thing: "" if is_person else colour_of(thing, finder) for thing in things}

    def words(thing: Thing) -> str:
        [template] = places_among(thing, things, finder)
        is_its_own = colours[thing] and [*colours.values()].count(colours[thing]) == 1
        is_counted = "from" in template  # "the second red one" would count among the red ones
        return template.format(f"{colours[thing]} one" if is_its_own and not is_counted else "one")

    return [*map(words, in_order(things, finder))]
