import errno
import os
import stat
import threading

import pytest

from silvics.atomic import atomic_write, write_text


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "model"
    path.write_text("old")
    return path


def write_then(path, action):
    with atomic_write(path) as file:
        file.write(b"new")
        action()


def assert_untouched(old):
    assert (old.read_text(), list(old.parent.iterdir())) == ("old", [old])


def test_the_new_file_takes_the_old_ones_place(old):
    write_text(old, "néw\n")
    assert (old.read_bytes(), list(old.parent.iterdir())) == ("néw\n".encode(), [old])


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt])
def test_a_failure_leaves_the_old_file_and_no_draft(old, failure):
    def fail():
        raise failure

    with pytest.raises(failure):
        write_then(old, fail)
    assert_untouched(old)


def test_a_full_disk_is_reported_under_the_users_path(old, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left on device: '.*model'"):
        write_text(old, "new")
    assert_untouched(old)


@pytest.mark.parametrize("place", ["absent/new", "model/new", "."])
def test_a_place_that_cannot_hold_a_file_is_named(old, place):
    with pytest.raises(OSError, match="irectory") as caught:
        write_text(old.parent / place, "new")
    assert str(caught.value.filename) == str(old.parent / place)
    assert_untouched(old)


def test_a_private_file_is_private_even_as_a_draft(old):
    old.chmod(0o600)
    modes = []
    write_then(old, lambda: modes.extend(each.stat().st_mode for each in old.parent.iterdir()))
    assert [stat.S_IMODE(mode) for mode in (*modes, old.stat().st_mode)] == [0o600] * 3


def test_a_write_protected_file_is_not_replaced(old, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write to anything
    with pytest.raises(PermissionError, match="model"):
        write_text(old, "new")
    assert_untouched(old)


def test_a_link_stays_a_link(old):
    link = old.with_name("link")
    link.symlink_to(old)
    write_text(link, "new")
    assert (link.is_symlink(), old.read_text()) == (True, "new")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_through(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=write_text, args=(pipe, "new"), daemon=True).start()
    assert (pipe.read_text(), pipe.is_fifo()) == ("new", True)
