"""What a memory keeps at its limit and in its file."""

import sqlite3
import tarfile
from contextlib import closing

import numpy as np
import pytest

from blobs import BlobEngine
from rooms import SECOND, Solid, looking, mug, render
from sesame_ros.answer import Outcome
from sesame_ros.errors import DataError
from sesame_ros.memory import storage
from sesame_ros.memory.autosave import Autosave
from sesame_ros.memory.keyframes import Keyframe
from sesame_ros.memory.views import Memory

RED, THING = mug(0, 0, "red"), "the red thing"


def see(memory, xs, solids=(RED,)):
    for x in xs:
        pose = looking((x, -0.9, 0.5), (x, 0, 0))
        memory.add(Keyframe.of(*render(solids, pose, 96)[:2], pose, SECOND, "optical"))
    return memory


def remembered(xs, **options):
    return see(Memory(BlobEngine(), **options), xs)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "room.memory"


def count(file):
    return len(storage.read(file, 100).keyframes)


@pytest.mark.parametrize(
    "xs",
    [[0, 2, 2.5, 3], np.arange(0, 1.6, 0.2), [0.4, 0.65, 2, 3]],
    ids=["the oldest", "each repeated by the next", "at the edge of a near repeat"],
)
def test_it_never_denies_what_it_dropped(xs, file):
    assert remembered(xs[:1]).search(THING).outcome is Outcome.FOUND
    remembered(xs, max_keyframes=3).save(file)
    (loaded := Memory(BlobEngine())).load(file)
    for memory in (remembered(xs, max_keyframes=3), loaded):
        answer = memory.search(THING)
        assert answer.outcome is Outcome.UNCERTAIN and "forgotten" in answer.reply
        assert "max_keyframes" in answer.warnings[0]


def test_a_repeat_in_which_the_place_is_hidden_does_not_replace_a_view():
    screen = Solid(0, -0.5, (1.5, 0.05, 0.45))
    memory = see(remembered([0], max_keyframes=1), [0], [RED, screen])
    assert memory.search(THING).outcome is Outcome.UNCERTAIN


def test_it_denies_again_once_every_forgotten_place_is_in_a_view():
    memory = remembered([0, 0, 0, 0, 2, 2.005, 2], max_keyframes=2)
    assert memory.search("the blue thing").outcome is Outcome.ABSENT
    assert see(memory, [3]).search("the blue thing").outcome is Outcome.UNCERTAIN
    memory.room.max_keyframes = 3
    assert see(memory, [0]).search("the blue thing").outcome is Outcome.ABSENT


def test_saving_again_writes_only_what_is_new(file):
    def views():
        with closing(sqlite3.connect(file)) as database:
            return set(database.execute("SELECT rowid, name FROM parts WHERE name LIKE 'view/%'"))

    autosave = Autosave(memory := remembered([0, 1, 2], max_keyframes=3))
    autosave.update(file)
    before, revision, inode = views(), storage.revision(file), file.stat().st_ino
    autosave.update(file)
    assert storage.revision(file) == revision
    see(memory, [3])
    autosave.update(file)
    assert (len(views() & before), count(file), file.stat().st_ino) == (2, 3, inode)


def test_a_save_that_breaks_off_leaves_the_last_one(file, monkeypatch):
    autosave = Autosave(memory := remembered([0, 1, 2], max_keyframes=3))
    autosave.update(file)
    see(memory, [3, 4])
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(storage, "_packed", lambda arrays: open("/dev/full", "wb", 0).write(b"x"))  # noqa: SIM115
        autosave.update(file)
    assert [each.pose[0, 3] for each in storage.read(file, 3).keyframes] == [0, 1, 2]
    autosave.update(file)
    assert [each.pose[0, 3] for each in storage.read(file, 3).keyframes] == [2, 3, 4]


def test_it_leaves_alone_a_file_that_something_else_wrote(file):
    autosave = Autosave(memory := remembered([0]))
    autosave.update(file)
    remembered([0, 1, 2]).save(file)
    see(memory, [1])
    with pytest.raises(DataError, match="left alone"):
        autosave.update(file)
    autosave.load(file)
    see(memory, [3])
    autosave.update(file)
    assert count(file) == 4


def test_a_clearing_lasts_and_loading_undoes_it(file):
    autosave = Autosave(memory := remembered([0, 1]))
    autosave.clear(file)
    autosave.update(file)
    assert not file.exists()
    see(memory, [2])
    autosave.update(file)
    assert count(file) == 1
    autosave.clear(file)
    autosave.load(file)
    autosave.update(file)
    assert len(memory.keyframes) == count(file) == 2


def test_a_changed_byte_is_noticed(file):
    (memory := remembered([0])).save(file)
    content = bytearray(file.read_bytes())
    content[content.index(b"JFIF")] ^= 1
    file.write_bytes(content)
    with pytest.raises(DataError, match="damaged"):
        memory.load(file)


def test_a_released_memory_opens_whole_and_is_carried_on(shared, tmp_path, file):
    with tarfile.open(shared / "released/files-68e5cc2.tar.gz") as archive:
        (member,) = (each for each in archive if each.name.endswith("room.memory"))
        file.write_bytes(archive.extractfile(member).read())
    old = storage.read(file, 10)
    assert [(each.id, each.label) for each in old.objects.all()] == [(1, "the mug"), (2, "the mug")]
    assert len(old.keyframes) == 4 and all(each.features for each in old.keyframes)
    storage.update(file, old)
    new = storage.read(file, 10)
    assert (new.signature, new.objects.all()) == (old.signature, old.objects.all())
    for ours, theirs in zip(new.keyframes, old.keyframes, strict=True):
        np.testing.assert_equal(vars(ours), vars(theirs))
