"""Video files, read frame by frame with each one's own time, and written."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from sesame_ros.errors import DataError
from sesame_ros.vision.images import check_frame

_TICKS = 90_000  # a second, as MPEG counts
_SHORTFALL = 0.2  # seconds by which a whole file's packets may fall short of its stated length


class Video:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.ending = ""  # once it has been read: how it was cut short, if it was
        with self._opened() as (_, stream):
            self.rate = float(stream.average_rate or stream.guessed_rate or 0)
            self.length = stream.frames or None

    @contextmanager
    def _opened(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        try:  # an absolute path is never taken for a URL
            container = av.open(str(self.path.absolute()), metadata_errors="ignore")
        except av.FFmpegError as error:
            raise DataError(f"{self.path} is not a video: {error.strerror}") from error
        with container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or not stream.codec_context:
                raise DataError(f"{self.path} is not a video that FFmpeg can decode")
            yield container, stream

    def frames(self) -> Iterator[tuple[float | None, np.ndarray | None]]:
        """Each frame's stamp in seconds, if it has one, and its upright RGB, or None if damaged."""
        due: list[int] = []  # a heap of stamps, since packets do not come in the order of showing
        is_damaged = False  # until then, a packet with no frame is a field or a hidden reference
        with self._opened() as (container, stream):
            for packet in chain(self._packets(container, stream), [None]):
                if packet and packet.pts is not None and not packet.is_discard:
                    heapq.heappush(due, packet.pts)
                try:
                    decoded = stream.decode(packet)
                except av.FFmpegError:
                    is_damaged = True
                    yield from [(None, None)] * (not due)
                    continue
                for frame in decoded:
                    is_damaged |= frame.is_corrupt
                    # AVI stores only the times of decoding.
                    stamp = frame.dts if container.format.name == "avi" else frame.pts
                    while due and due[0] <= (frame.pts or 0):
                        if heapq.heappop(due) != frame.pts and is_damaged:
                            yield None, None
                    seconds = None if stamp is None else float(stamp * (stream.time_base or 0))
                    yield seconds, None if frame.is_corrupt else _upright(frame)
        yield from [(None, None)] * (len(due) * is_damaged)

    def _packets(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
        end = 0.0
        try:
            for packet in container.demux():  # the sound too, which may outlast the picture
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.size and packet.stream is stream:
                    yield packet
        except av.FFmpegError as error:
            self.ending = f"{self.path} cannot be read past {end:.1f} s: {error.strerror}"
            return
        stated = (container.duration or 0) / av.time_base
        if container.format.name == "avi":  # FFmpeg scales its duration to what is left of it
            stated = float(stream.frames * (stream.time_base or 0))
        if end and end < stated - _SHORTFALL - 1 / (self.rate or 1):
            self.ending = f"{self.path} is cut short, at {end:.1f} s of {stated:.1f}"


def _upright(frame: av.VideoFrame) -> np.ndarray:
    check_frame(frame.width, frame.height)
    quarter_turns = round(frame.rotation / 90)
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), quarter_turns))


def write_video(path: Path, frames: Iterable[tuple[float, np.ndarray]], rate: float) -> None:
    """H.264, from rising times in seconds and RGB. All take the first one's size, made even."""
    try:
        with av.open(str(path.absolute()), "w") as container:
            nominal = Fraction(rate).limit_denominator(1001)
            stream = container.add_stream("libx264", nominal, {"preset": "veryfast", "bf": "0"})
            stream.codec_context.time_base = tick = Fraction(1, _TICKS)
            last = -1
            for seconds, image in frames:
                if last < 0:
                    stream.height, stream.width = (max(n // 2 * 2, 2) for n in image.shape[:2])
                frame = av.VideoFrame.from_ndarray(image, format="rgb24")
                frame.pts = last = max(round(seconds * _TICKS), last + 1)
                frame.time_base = tick
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
    except av.FFmpegError as error:
        raise DataError(f"cannot write {path.name}: {error.strerror}") from error
