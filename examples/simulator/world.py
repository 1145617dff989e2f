"""The physics. The gripper floats, as on an arm that reaches everywhere, and holds by friction."""

from __future__ import annotations

from collections.abc import Callable

import mujoco
import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation, Slerp

from simulator.camera import FIELD_OF_VIEW, Frame, capture
from simulator.scenes import TABLE, Laid, Layout

OPENING, APPROACH, LIFT = 0.085, 0.15, 0.25  # metres
GRIP_FORCE = 40.0  # newtons
_SPEED = 0.35  # metres a second, on average
GRIPPER = {"hand", "left", "right"}  # its bodies
_PARKED = np.array([0, -1.5, 2.5])

_MODEL = """
<mujoco>
  <option timestep="0.002" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <visual>
    <headlight ambient="0.4 0.4 0.4" diffuse="0.3 0.3 0.3" specular="0 0 0"/>
    <quality shadowsize="1024" offsamples="0"/>
    <map znear="0.05" zfar="10"/>
  </visual>
  <statistic extent="1" center="0 0 0"/>
  <default>
    <geom friction="0.8 0.005 0.0005" solref="0.006 1" solimp="0.95 0.99 0.001"/>
    <default class="finger">
      <geom type="box" size="0.01 0.005 0.03" mass="0.1" condim="4" rgba="0.15 0.15 0.17 1"/>
      <joint type="slide" range="0 {half}" damping="200" armature="1"/>
    </default>
  </default>
  <asset>{assets}</asset>
  <worldbody>
    <light pos="0.4 -0.6 1.6" dir="-0.4 0.6 -1.6" diffuse="0.5 0.5 0.5" specular="0.1 0.1 0.1"/>
    <camera name="camera" pos="{eye}" xyaxes="{eye_axes}" fovy="{fovy}"/>
    <geom type="plane" pos="0 0 -0.7" size="4 4 1" rgba="0.45 0.45 0.47 1"/>
    <geom type="box" pos="0 1.1 0.3" size="3 0.02 1" rgba="0.85 0.85 0.82 1"/>
    <body name="table">
      <geom type="box" pos="0 0 -0.02" size="{table} 0.02" rgba="0.6 0.45 0.3 1"/>
    </body>
    <body name="wrist" mocap="true" pos="{parked}"/>
    <body name="hand" pos="{parked}" gravcomp="1">
      <freejoint name="hand"/>
      <inertial pos="0 0 0" mass="3" diaginertia="0.03 0.03 0.03"/>
      <geom type="box" pos="0 0 -0.07" size="0.02 0.055 0.02" rgba="0.85 0.85 0.87 1"/>
      <geom type="cylinder" pos="0 0 -0.13" size="0.019 0.04" rgba="0.5 0.5 0.55 1"/>
      <body name="left" pos="0 0.005 -0.02" gravcomp="1" childclass="finger">
        <joint name="left" axis="0 1 0"/><geom/>
      </body>
      <body name="right" pos="0 -0.005 -0.02" gravcomp="1" childclass="finger">
        <joint name="right" axis="0 -1 0"/><geom/>
      </body>
    </body>
    {bodies}
  </worldbody>
  <equality>
    <weld body1="wrist" body2="hand" solref="0.01 1"/>
    <joint joint1="left" joint2="right" solref="0.005 1"/>
  </equality>
  <actuator><motor joint="left"/><motor joint="right"/></actuator>
</mujoco>
"""


class World:
    """Poses are (4, 4), in the table's frame. With `looks` false, it cannot be photographed."""

    def __init__(self, layout: Layout, looks: bool = True) -> None:
        self.layout = layout
        self.on_step: Callable[[], None] = lambda: None
        assets, bodies = zip(*(_described(each, looks) for each in layout.things), strict=True)
        text = _MODEL.format(
            assets="".join(assets),
            bodies="".join(bodies),
            eye=_text(layout.camera[:3, 3]),
            eye_axes=_text(layout.camera[:3, :2].T * [[1], [-1]]),
            fovy=FIELD_OF_VIEW,
            table=_text(TABLE),
            parked=_text(_PARKED),
            half=OPENING / 2,
        )
        self.model = mujoco.MjModel.from_xml_string(text)
        self.data = mujoco.MjData(self.model)
        self._squeeze(-GRIP_FORCE, 0.6)  # the things settle meanwhile

    def photograph(self, rng: np.random.Generator) -> Frame:
        return capture(self.model, self.data, rng)

    def position(self, name: str) -> np.ndarray:
        """Of a thing's centre of mass."""
        return self.data.body(name).xipos.copy()

    def corners(self, name: str) -> np.ndarray:
        """(n, 3) of a thing's hulls, where they are now."""
        thing = next(each.thing for each in self.layout.things if each.thing.name == name)
        body = self.data.body(name)
        return np.vstack(thing.hulls) @ body.xmat.reshape(3, 3).T + body.xpos

    def touching(self, name: str) -> set[str]:
        pairs = self.model.geom_bodyid[self.data.contact.geom]
        others = pairs[(pairs == self.model.body(name).id).any(1)]
        return {self.model.body(body).name for body in others.ravel()} - {name}

    def pick(self, grasp: np.ndarray) -> None:
        """Come in open along the grasp's z axis, close, and lift."""
        self._jump(_shifted(grasp, -APPROACH * grasp[:3, 2]))
        self._move(grasp)
        self._squeeze(GRIP_FORCE, 0.4)
        self._move(_shifted(grasp, (0, 0, LIFT)))
        self._squeeze(GRIP_FORCE, 0.3)

    def put(self, release: np.ndarray) -> None:
        """Carry what is held, lower it to that pose or until it meets something, and let go."""
        self._move(_shifted(release, (0, 0, LIFT)))
        self._move(_shifted(release, (0, 0, 0.04)))
        held = self.touching("left") - GRIPPER
        self._move(release, until=lambda: any(self.touching(name) - GRIPPER for name in held))
        self._squeeze(-GRIP_FORCE / 2, 0.5)
        self._move(_shifted(self._wrist, -APPROACH * release[:3, 2]))
        self._squeeze(-GRIP_FORCE, 0.3)

    def park(self) -> None:
        """Take the gripper out of the camera's view."""
        self._jump(_shifted(np.eye(4), _PARKED))
        self._step()

    def _jump(self, pose: np.ndarray) -> None:
        self._aim(pose)
        self.data.joint("hand").qpos = np.r_[self.data.mocap_pos[0], self.data.mocap_quat[0]]

    def _aim(self, pose: np.ndarray) -> None:
        self._wrist = pose
        self.data.mocap_pos[0] = pose[:3, 3]
        mujoco.mju_mat2Quat(self.data.mocap_quat[0], pose[:3, :3].flatten())

    def _move(self, goal: np.ndarray, until: Callable[[], bool] = lambda: False) -> None:
        start, pose = self._wrist, np.eye(4)
        seconds = max(np.linalg.norm(goal[:3, 3] - start[:3, 3]) / _SPEED, 0.4)
        shares = (1 - np.cos(np.linspace(0, np.pi, int(seconds / 0.004)))) / 2
        turns = Slerp([0, 1], Rotation.from_matrix([start[:3, :3], goal[:3, :3]]))(shares)
        for share, turn in zip(shares, turns.as_matrix(), strict=True):
            pose[:3, :3], pose[:3, 3] = turn, start[:3, 3] + share * (goal - start)[:3, 3]
            self._aim(pose)
            self._step()
            if until():
                break

    def _squeeze(self, newtons: float, seconds: float) -> None:
        self.data.ctrl[:] = -newtons
        for _ in range(int(seconds / 0.004)):
            self._step()

    def _step(self) -> None:
        mujoco.mj_step(self.model, self.data, 2)
        self.on_step()


def _shifted(pose: np.ndarray, by: np.ndarray | tuple[float, ...]) -> np.ndarray:
    moved = pose.copy()
    moved[:3, 3] += by
    return moved


def _text(numbers: np.ndarray) -> str:
    return " ".join(f"{number:.6f}" for number in np.ravel(numbers))


def _described(laid: Laid, looks: bool) -> tuple[str, str]:
    """A thing's assets and its body, in MuJoCo's XML."""
    thing, assets, geoms = laid.thing, "", ""
    name, hidden = thing.name, 3 if thing.scan else 0
    volumes = [ConvexHull(hull).volume for hull in thing.hulls]
    for index, hull in enumerate(thing.hulls):
        colour = thing.colours[min(index, len(thing.colours) - 1)]
        assets += f'<mesh name="{name}{index}" vertex="{_text(hull)}"/>'
        geoms += (
            f'<geom type="mesh" mesh="{name}{index}" group="{hidden}" rgba="{colour} 1" '
            f'condim="6" mass="{thing.mass * volumes[index] / sum(volumes)}"/>'
        )
    if thing.scan and looks:
        assets += (
            f'<mesh name="{name}" file="{thing.scan / "textured.obj"}"/>'
            f'<texture name="{name}" type="2d" file="{thing.scan / "texture_map.png"}"/>'
            f'<material name="{name}" texture="{name}" specular="0.2"/>'
        )
        geoms += (
            f'<geom type="mesh" mesh="{name}" material="{name}" pos="{thing.scan_offset}" '
            'contype="0" conaffinity="0" mass="0"/>'
        )
    pose = f'pos="{_text(laid.position)}" quat="{_text(np.roll(laid.rotation.as_quat(), 1))}"'
    return assets, f'<body name="{name}" {pose}><freejoint/>{geoms}</body>'
