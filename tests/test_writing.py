"""Results are written whole, and their drafts are private and do not pile up."""

import io
import signal
import subprocess
import sys

import pytest

from fairseq_align.files.writing import atomically, write_lines


def test_a_short_write_to_stdout_is_finished_or_is_an_error(monkeypatch):
    class NearlyFull(io.BytesIO):
        def write(self, data):
            if self.tell() >= 9:
                raise OSError("No space left on device")
            return super().write(data[:3])

    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(disk := NearlyFull()))
    write_lines(["abcdefg"])
    assert disk.getvalue() == b"abcdefg\n"
    with pytest.raises(OSError, match="No space"):
        write_lines(["hijk"])


def test_no_other_user_can_read_a_draft(write):
    out = write("out", "earlier")
    out.chmod(0o640)
    with atomically(out) as draft:
        draft.write_text("secret")
        assert draft.parent.stat().st_mode & 0o077 == 0
    assert (out.read_text(), out.stat().st_mode & 0o777) == ("secret", 0o640)


def test_a_draft_is_removed_only_when_its_run_is_dead(tmp_path):
    out = tmp_path / ("long" * 60)
    script = (
        "import sys, pathlib, fairseq_align.files.writing as w\n"
        "with w.atomically(pathlib.Path(sys.argv[1])) as draft:\n"
        "    draft.write_text('half'); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, out], **pipes) as other:
        other.stdout.readline()
        write_lines(["first"], out)
        assert [draft.read_text() for draft in tmp_path.glob(".*/long*")] == ["half"]
        other.send_signal(signal.SIGKILL)
    write_lines(["second"], out)
    assert list(tmp_path.iterdir()) == [out] and out.read_text() == "second\n"


def test_a_disk_without_locks_is_written_and_keeps_other_drafts(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError("No locks available")

    monkeypatch.setattr("filelock.FileLock.acquire", refuse)
    with atomically(tmp_path / "out") as draft:
        draft.write_text("outer")
        write_lines(["inner"], tmp_path / "out")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["outer"]
