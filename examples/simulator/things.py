"""What can lie on the table: scanned objects from a folder, and simple shapes."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy.spatial import ConvexHull

_STL_FACE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("unused", "<u2")])
_SPOKEN = {
    "large_marker": "marker",
    "potted_meat_can": "can of meat",
    "sugar_box": "box of sugar",
    "tomato_soup_can": "soup can",
}


@dataclass(frozen=True, eq=False)
class Thing:
    """In metres, with z up as it usually stands."""

    name: str  # as a person says it
    hulls: list[np.ndarray]  # convex pieces, each (n, 3)
    mass: float
    colours: tuple[str, ...] = ("0.7 0.7 0.7",)  # of the pieces; the last one is repeated
    scan: Path | None = None  # a folder with textured.obj and texture_map.png
    scan_offset: str = "0 0 0"
    can_lie: bool = False  # on its side


def scanned(folder: Path) -> dict[str, Thing]:
    """From MuJoCo files in the layout of github.com/elpis-lab/YCB_Dataset."""
    things = {}
    for path in sorted(folder.glob("*.xml")):
        model = ElementTree.parse(path)
        offset = next(model.iter("geom")).attrib["pos"]
        hulls = []
        for piece in sorted((folder / path.stem).glob("*.stl")):
            corners = np.fromfile(piece, _STL_FACE, offset=84)["corners"].reshape(-1, 3)
            hulls.append(corners[ConvexHull(corners).vertices] + np.array(offset.split(), float))
        name = _SPOKEN.get(path.stem, path.stem.replace("_", " "))
        mass = float(next(model.iter("inertial")).attrib["mass"])
        can_lie = path.stem.endswith("soup_can")  # the others would be wider than the gripper
        things[name] = Thing(
            name, hulls, mass, scan=path.with_suffix(""), scan_offset=offset, can_lie=can_lie
        )
    return things


def _turned(profile: list[tuple[float, float]], angles: np.ndarray | None = None) -> np.ndarray:
    """Points of (radius, height), swept about the z axis."""
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False) if angles is None else angles
    swept = [(r * np.cos(angle), r * np.sin(angle), z) for r, z in profile for angle in angles]
    return np.unique(np.round(swept, 5), axis=0)


def _ball(radius: float) -> np.ndarray:
    slopes = np.linspace(-1.35, 1.35, 11)
    return _turned([(radius * np.cos(slope), radius * np.sin(slope)) for slope in slopes])


def _block(size: tuple[float, ...], centre: tuple[float, ...] = (0, 0, 0)) -> np.ndarray:
    return (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * size + centre


def _vessel(base: float, rim: float, height: float, pieces: int = 16) -> list[np.ndarray]:
    wall = [(base, 0), (base - 0.005, 0.004), (rim, height), (rim - 0.005, height)]
    edges = np.linspace(0, 2 * np.pi, pieces + 1)
    floor = _turned([(base, 0), (base, 0.005)])
    return [floor, *(_turned(wall, edges[index : index + 2]) for index in range(pieces))]


def _tube(path: np.ndarray, radii: np.ndarray) -> list[np.ndarray]:
    """Along a path of (n, 3) points in a level plane."""
    along = np.gradient(path, axis=0)
    across = np.cross(along / np.linalg.norm(along, axis=1, keepdims=True), [0, 0, 1])
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)[:, None]
    rings = [
        centre + radius * (np.cos(angles) * side + np.sin(angles) * [0, 0, 1])
        for centre, radius, side in zip(path, radii, across, strict=True)
    ]
    return [np.vstack(rings[index : index + 2]) for index in range(len(rings) - 1)]


def shapes() -> dict[str, Thing]:
    bend = np.array([-0.92, -0.84, -0.66, -0.44, -0.22, 0, 0.22, 0.44, 0.66, 0.84, 1.02])
    banana = _tube(
        0.105 * np.column_stack([np.sin(bend), np.cos(bend) - 0.85, 0 * bend]),
        np.array([3, 6, 14, 17, 18, 18, 18, 17, 14, 6, 5]) / 1000,
    )
    brown, yellow, red, grey = "0.3 0.22 0.08", "0.95 0.8 0.15", "0.75 0.1 0.08", "0.2 0.2 0.22"
    green = "0.25 0.55 0.15"
    stalk, leaf = _block((0.003, 0.003, 0.03), (0, 0, 0.036)), _ball(0.015) * (1, 0.5, 0.15)
    cheeks = [  # their union has a dimple at the top
        _ball(0.027) * (1, 1, 1.3) + (0.0105 * np.cos(angle), 0.0105 * np.sin(angle), 0)
        for angle in np.linspace(0, 2 * np.pi, 8, endpoint=False)
    ]
    handle = [_block((0.03, 0.012, 0.008), (0.056, 0, z)) for z in (0.02, 0.07)]
    handle.append(_block((0.008, 0.012, 0.058), (0.071, 0, 0.045)))
    bottle = [
        _turned([(0.012, 0.16), (0.012, 0.2)]),
        _turned([(0.031, 0), (0.031, 0.13), (0.012, 0.17)]),
    ]
    drill = [
        _block((0.035, 0.11, 0.032), (0, 0, 0)),
        _block((0.17, 0.055, 0.052), (0.03, 0.075, 0)),
        _block((0.09, 0.04, 0.052), (0.01, -0.07, 0)),
    ]
    spoon = [_block((0.13, 0.012, 0.005)), _ball(0.02) * (1.4, 1, 0.25) + (0.085, 0, 0.002)]
    screwdriver = [_block((0.1, 0.026, 0.026)), _block((0.1, 0.006, 0.006), (0.1, 0, 0))]
    things = [
        Thing("banana", banana, 0.12, (brown, *[yellow] * 8, brown)),
        Thing(
            "apple", [stalk, leaf + np.array([0.015, 0, 0.047]), *cheeks], 0.15, (brown, green, red)
        ),
        Thing("orange", [_ball(0.031)], 0.12, ("1 0.5 0.05",)),
        Thing("plate", _vessel(0.09, 0.125, 0.02, 32), 0.3, ("0.78 0.79 0.82",)),
        Thing("bowl", _vessel(0.045, 0.085, 0.06, 24), 0.18, ("0.2 0.4 0.75",)),
        Thing("mug", [*handle, *_vessel(0.043, 0.045, 0.09)], 0.2, ("0.15 0.5 0.3",)),
        Thing("cup", _vessel(0.024, 0.034, 0.08), 0.04, ("0.8 0.3 0.5",)),
        Thing("bottle", bottle, 0.4, (red, "0.3 0.6 0.8"), can_lie=True),
        Thing("can", [_turned([(0.036, 0), (0.036, 0.11)])], 0.35, (red,), can_lie=True),
        Thing("carton", [_block((0.15, 0.06, 0.2))], 0.4, ("0.7 0.55 0.35",)),
        Thing("block", [_block((0.03, 0.03, 0.03))], 0.02, ("0.2 0.3 0.8",)),
        Thing("sponge", [_block((0.11, 0.07, 0.025))], 0.02, (yellow,)),
        Thing("drill", drill, 0.8, (grey, "0.9 0.4 0.05", grey)),
        Thing("screwdriver", screwdriver, 0.09, (red, "0.7 0.7 0.7")),
        Thing("spoon", spoon, 0.03),
    ]
    return {thing.name: thing for thing in things}
