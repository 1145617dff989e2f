"""Which object is which: by where it is in the picture, and by where it stands in the room."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sesame_ros.answer import Instance
from sesame_ros.objects.landmarks import Landmark
from sesame_ros.vision.masks import mask_iou
from sesame_ros.vision.poses import moved_box
from sesame_ros.vision.registration import Match, Picture, ViewChange
from sesame_ros.vision.viewpoints import Posed

SAME_OBJECT = 0.5  # intersection over union of two masks
MAX_LANDMARKS = 1000
_KEPT_VIEWS, _KEPT_OBJECTS = 6, 16
_SURE, _PLAUSIBLE = 0.85, 0.5  # likeness to how it looked
_ELSEWHERE = 0.1  # intersection over union


@dataclass(frozen=True)
class View:
    """A frame, and objects in it."""

    image: np.ndarray
    instances: tuple[Instance, ...]


class Identities:
    """Gives out `ids`, from `first` on. An object keeps its id while it stays where it stood.

    After `look_at`, objects are followed through the last few frames. Those with a box in a fixed
    frame, by `stand_at` or by their `placed`, are also known by their place.
    """

    def __init__(
        self, ids: range = range(1, 2**31), first: int = 0, known: Iterable[Landmark] = ()
    ) -> None:
        self._ids, self.next_id = ids, first or ids.start
        self._landmarks = {each.id: each for each in known}  # the longest unseen first
        self._frame, self._stamp = "", 0
        self._camera: np.ndarray | None = None  # (4, 4) in the landmarks' frame
        self._views: list[View] = []
        self._picture: Picture | None = None
        self._pictures: list[Picture] = []  # with the features that have been found in them
        self._changes: dict[Picture, ViewChange] = {}

    def look_at(self, image: np.ndarray) -> None:
        """Sets the frame that the other methods work in."""
        if self._picture is None or self._picture.image is not image:
            self._picture, self._changes = self._picture_of(image), {}
            in_use = [self._picture_of(view.image) for view in self._views]
            self._pictures = [*in_use, self._picture]

    def stand_at(self, camera: Posed | None, stamp: int) -> None:
        """Sets the camera's pose in a fixed frame, or that it is not known."""
        self._camera, self._stamp = camera.pose if camera else None, stamp
        if camera and camera.frame != self._frame:
            self._frame, self._landmarks = camera.frame, {}

    def all(self) -> list[Landmark]:
        return list(self._landmarks.values())

    def move(self, change_of: Callable[[Landmark], np.ndarray]) -> None:
        """The fixed frame was corrected: each landmark moves by its (4, 4) change."""
        self._landmarks = {each.id: each.moved(change_of(each)) for each in self.all()}

    def last_seen(self, id_: int) -> tuple[View, Instance] | None:
        """What `find_again` takes, if that object is in one of the last few frames."""
        seen = ((view, it) for view in reversed(self._views) for it in view.instances)
        return next((each for each in seen if each[1].id == id_), None)

    def find_again(
        self, view: View, instance: Instance, search: Callable[[], Sequence[Instance]]
    ) -> Instance | None:
        """The instance in the current frame, or None if it is lost.

        If its looks leave doubt, one of the things that `search` finds must stand in its place.
        """
        match = self._follow(view, instance)
        if match is None:
            return None
        masks = [match.mask] if match.likeness >= _SURE else [each.mask for each in search()]
        mask = next((mask for mask in masks if mask_iou(mask, match.mask) >= SAME_OBJECT), None)
        return (
            None if mask is None else Instance(instance.label, instance.score, mask, id=instance.id)
        )

    def name(self, instances: Sequence[Instance], is_gone: bool = False) -> None:
        """Sets the id of each of these different objects that has none, and remembers them."""
        places = [self._place_of(each) for each in instances]
        seen = self._name_by_picture(instances, places)
        self._name_by_place(instances, places, seen)
        for instance, place in zip(instances, places, strict=True):
            instance.id = instance.id or self._new_id()
            if place:
                self._landmarks.pop(instance.id, None)
                self._landmarks[instance.id] = replace(place, id=instance.id, is_gone=is_gone)
        while len(self._landmarks) > MAX_LANDMARKS:
            del self._landmarks[next(iter(self._landmarks))]
        if instances and self._picture:
            self._keep_view(self._picture.image, instances)

    def _place_of(self, instance: Instance) -> Landmark | None:
        if self._camera is not None and instance.box3d:
            return Landmark.of(instance.label, moved_box(instance.box3d, self._camera), self._stamp)
        if (placed := instance.placed) and placed.box:
            return Landmark.of(instance.label, placed.box, placed.stamp)
        return None

    def _name_by_picture(
        self, instances: Sequence[Instance], places: Sequence[Landmark | None]
    ) -> dict[int, np.ndarray]:
        """Returns the masks of known objects that are surely in the frame, by id."""
        seen = {}
        for view in reversed(self._views):
            for known in view.instances:
                if known.id in seen or any(each.id == known.id for each in instances):
                    continue
                was = self._landmarks.get(known.id)
                unnamed = [  # two aisles can look alike
                    each
                    for each, place in zip(instances, places, strict=True)
                    if not (each.id or (was and place and was.apart_after_drift(place) > 2))
                ]
                if unnamed and (match := self._follow(view, known)):
                    best = max(unnamed, key=lambda each: mask_iou(each.mask, match.mask))
                    best.id = known.id * (mask_iou(best.mask, match.mask) >= SAME_OBJECT)
                    if match.likeness >= _SURE:
                        seen[known.id] = match.mask
        return seen

    def _name_by_place(
        self,
        instances: Sequence[Instance],
        places: Sequence[Landmark | None],
        seen: dict[int, np.ndarray],
    ) -> None:
        pairs = (
            (gap, row, known.id)
            for row, place in enumerate(places)
            if place and not instances[row].id
            for known in self.all()
            if (gap := place.apart(known)) < 1
        )
        for _, row, id_ in sorted(pairs):
            instance = instances[row]
            is_elsewhere = id_ in seen and mask_iou(seen[id_], instance.mask) < _ELSEWHERE
            if not (instance.id or is_elsewhere or any(each.id == id_ for each in instances)):
                instance.id = id_

    def _new_id(self) -> int:
        while True:
            id_ = self.next_id
            self.next_id = id_ + 1 if id_ + 1 in self._ids else self._ids.start
            if id_ not in self._landmarks:
                return id_

    def _keep_view(self, image: np.ndarray, instances: Sequence[Instance]) -> None:
        kept = {it.id: Instance(it.label, it.score, it.mask, id=it.id) for it in instances}
        views = self._views
        if views and views[-1].image is image:
            kept |= {each.id: each for each in views.pop().instances if each.id not in kept}
        views.append(View(image, tuple(kept.values())[:_KEPT_OBJECTS]))
        if len(views) > _KEPT_VIEWS:  # one client's repeats must not push out another's objects
            ids = [{each.id for each in view.instances} for view in views]
            repeated = (n for n, own in enumerate(ids) if own <= set().union(*ids[n + 1 :]))
            del views[next(repeated, 0)]

    def _picture_of(self, image: np.ndarray) -> Picture:
        if not (known := next((each for each in self._pictures if each.image is image), None)):
            self._pictures.append(known := Picture(image))
        return known

    def _follow(self, view: View, instance: Instance) -> Match | None:
        assert self._picture
        if (before := self._picture_of(view.image)) not in self._changes:
            self._changes[before] = ViewChange(before, self._picture, skip_if_still=True)
        match = self._changes[before].follow(instance.mask)
        return match if match and match.likeness >= _PLAUSIBLE else None
