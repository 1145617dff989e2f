"""A Request in one line, as tests/language/wordings.txt writes it."""

from pathlib import Path

from sesame_ros.language.tags import Role


def wordings():
    lines = (Path(__file__).parent / "language/wordings.txt").read_text("utf-8").splitlines()
    return [tuple(line.split(" => ")) for line in lines if not line.startswith("#")]


def thing(referent):
    parts = [str(referent.looks).removeprefix("the").strip()]
    parts += ["spot"] * referent.is_spot + ["other"] * referent.is_other
    parts += [f"#{referent.count}"] * bool(referent.count)
    if rank := referent.rank:
        parts.append(f"@{' '.join(place.name.lower() for place in rank.places)}{rank.index}")
    parts += [f"[{it.name} {' '.join(map(thing, it.anchors))}]" for it in referent.relations]
    for words in referent.denied:
        parts.append("!" + " ".join(w.text for w in words if w.role not in (Role.PLAIN, Role.ONE)))
    parts += [f"<{thing(referent.whole)}"] if referent.whole else []
    return " ".join(filter(None, parts))


def tree(request):
    if request.unparsed:
        return f"UNPARSED {request.unparsed}"
    parts = [request.act.name]
    if request.condition:
        parts.append(f"{'unless' if request.is_unless else 'if'} {thing(request.condition)}:")
    parts.append(" + ".join(map(thing, request.wanted)))
    parts += [f"else {thing(request.instead)}"] if request.instead else []
    if goal := request.destination:
        parts.append(f"-> {goal.name} {thing(goal.anchor)}")
    parts += [f"by {request.grip}"] * bool(request.grip) + [f"?{it}" for it in request.unchecked]
    return " ".join(filter(None, parts))
