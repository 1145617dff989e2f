import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from sesame_ros.errors import DataError
from sesame_ros.runtime import files


def test_writers_that_hold_the_lock_lose_nothing_and_leave_nothing(tmp_path):
    files.write_text(count := tmp_path / "count", "0")

    def add(_):
        with files.locked(count):
            files.write_text(count, str(int(count.read_text()) + 1))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add, range(30)))
    assert count.read_text() == "30"
    assert os.listdir(tmp_path) == ["count"]


def test_a_held_lock_is_an_error_to_one_who_will_not_wait(tmp_path):
    def take():
        with files.locked(tmp_path / "run", wait=False):
            pass

    with files.locked(tmp_path / "run"), ThreadPoolExecutor() as pool:
        assert isinstance(pool.submit(take).exception(), DataError)


def test_a_failed_write_leaves_every_old_file(tmp_path):
    (tmp_path / "weights").write_text("old")
    with pytest.raises(OSError, match="manifest"), files.replacing_in(tmp_path, "manifest") as new:
        (new / "weights").write_text("new")
        raise OSError(28, "No space left on device")
    assert os.listdir(tmp_path) == ["weights"]
    assert (tmp_path / "weights").read_text() == "old"


def test_what_a_killed_writer_left_is_cleared(tmp_path):
    (left := tmp_path / ".graph.partial").mkdir()
    (left / "stale").touch()
    with files.replacing(tmp_path / "graph") as new:
        new.touch()
        new.with_suffix(".data").touch()
    assert sorted(os.listdir(tmp_path)) == ["graph", "graph.data"]


def test_a_link_and_permissions_are_kept(tmp_path):
    (real := tmp_path / "real").touch(0o600)
    (link := tmp_path / "link").symlink_to(real)
    files.write_text(link, "new")
    assert link.is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("new", 0o600)
