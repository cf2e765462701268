"""The command as cron runs it, and as it is interrupted."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from nightly import (
    COMMAND,
    PATIENCE,
    command,
    data,
    grouped,
    is_gone,
    lab,
    results,
    slope_in,
    snapshot,
    started,
    wait_for,
    words,
    write,
)

import reportgen
from reportgen.running.history import History

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals, limits or a terminal")
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def with_patch(patch):
    """The command, with a few lines run first that stop it at an exact moment."""
    return [
        sys.executable,
        "-c",
        f"import os, signal, time\n{patch}\nfrom reportgen.cli import command\ncommand()",
        "run",
    ]


def hanging_on(member, flag):
    """Whichever worker gets this member writes its process id, and goes no further."""
    return with_patch(
        "from reportgen import build\nanalyse = build.analyse\n"
        "def hang(job):\n"
        f"    if job.member == {member!r}:\n"
        f"        os.symlink(str(os.getpid()), {str(flag)!r}); time.sleep(600)\n"
        "    return analyse(job)\n"
        "build.analyse = hang"
    )


@pytest.mark.skipif(sys.platform != "linux", reason="the patch reaches only forked workers")
class TestWorkers:
    def test_one_that_dies_fails_only_its_own_member(self, tmp_path):
        config, flag = lab(tmp_path, "by: g", grouped("abcde")), tmp_path / "flag"
        with started([*hanging_on("b", flag), config, "-f", "json", "-j", 2], **PIPES) as run:
            wait_for(flag.is_symlink)
            os.kill(int(flag.readlink().name), signal.SIGKILL)
            assert "error: b: The process that was building this stopped" in run.communicate(timeout=PATIENCE)[1]
            assert run.returncode == 2
        found = [each["status"] for each in results(tmp_path / "output/lab.json")["reports"]]
        assert found == ["passed", "error", "passed", "passed", "passed"]

    @pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
    def test_none_outlives_the_command(self, tmp_path, name):
        config, flag, temporary = lab(tmp_path, "by: g", grouped("abc")), tmp_path / "flag", tmp_path / "tmp"
        temporary.mkdir()
        line = [*hanging_on("a", flag), config, "-f", "json", "-j", 2]
        with started(line, {"TMPDIR": str(temporary)}, preexec_fn=hear_ctrl_c, **PIPES) as run:
            wait_for(lambda: flag.is_symlink() and (tmp_path / "output/lab/c.json").exists())
            workers = run.children()
            (os.killpg if name == "SIGINT" else os.kill)(run.pid, getattr(signal, name))
            assert "Traceback" not in run.communicate(timeout=PATIENCE)[1]
            wait_for(lambda: workers and all(map(is_gone, workers)))
        assert not (tmp_path / "output/lab.json").exists()
        if name != "SIGKILL":
            assert run.returncode == 130
            assert not [*temporary.iterdir(), *(tmp_path / "output").rglob(".*")]


def hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs ignore it


@pytest.fixture
def rebuilt(tmp_path):
    """A config with a good report, whose data have since changed."""
    config = lab(tmp_path, "history: true")
    reportgen.run(config, formats="html,json")
    write(tmp_path / "d.csv", data(3))
    return config


@posix
def test_a_kill_while_writing_leaves_the_last_report_and_the_next_run_tidies(tmp_path, rebuilt):
    output = tmp_path / "output"
    before = snapshot(output)
    line = [*with_patch("os.fsync = lambda file: os.kill(os.getpid(), 9)"), rebuilt, "-f", "html,json"]
    assert subprocess.run(line, timeout=PATIENCE, env=os.environ | {"TMPDIR": str(tmp_path)}).returncode == -9
    assert before.items() < snapshot(output).items()
    reportgen.run(rebuilt, formats="html,json")
    assert (snapshot(output).keys(), slope_in(output / "lab.json")) == (before.keys(), 3)


def test_ctrl_c_between_renames_never_mixes_two_builds(tmp_path, rebuilt, monkeypatch):
    def interrupted(path, target):
        monkeypatch.undo()
        path.replace(target)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        reportgen.run(rebuilt, formats="html,json")
    assert slope_in(tmp_path / "output/lab.json") == 3
    assert "2.991" in words(tmp_path / "output/lab.html")


@posix
@pytest.mark.parametrize(("formats", "room"), [("html,json", 10_000), ("json", 10_000), ("pdf,json", 100), ("pdf", 0)])
def test_a_full_disk_leaves_the_last_report_and_history(tmp_path, rebuilt, formats, room):
    import resource

    before = snapshot(tmp_path / "output")
    run = command(
        rebuilt,
        f"--format={formats}",
        env={"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert (run.returncode, "space" in run.stderr, "Traceback" in run.stderr) == (2, True, False), run.stderr
    assert len(History(tmp_path / "output", "lab").past("")) == 1
    assert snapshot(tmp_path / "output") == before


def test_a_slow_run_never_puts_older_data_over_a_later_runs(tmp_path):
    config, has_read, go, log = lab(tmp_path, "history: true"), tmp_path / "read", tmp_path / "go", tmp_path / "log"
    slow = with_patch(
        "from reportgen import build\nanalyse = build.analyse\n"
        "def slowly(job):\n"
        f"    os.mkdir({str(has_read)!r})\n"
        f"    while not os.path.exists({str(go)!r}): time.sleep(0.01)\n"
        "    return analyse(job)\n"
        "build.analyse = slowly"
    )
    with started([*slow, config, "-f", "json"]) as first, log.open("w") as file:
        wait_for(has_read.exists)
        write(tmp_path / "d.csv", data(3))
        with started([*COMMAND, config, "-f", "json"], stderr=file) as second:
            wait_for(lambda: "Waiting for another run" in log.read_text() or second.poll() is not None)
            go.touch()
            assert (first.wait(PATIENCE), second.wait(PATIENCE)) == (0, 0)
    assert slope_in(tmp_path / "output/lab.json") == 3
    assert [round(each.figures[0].value) for each in History(tmp_path / "output", "lab").past("")] == [2, 3]
    assert sorted(snapshot(tmp_path / "output")) == ["lab.history.sqlite", "lab.json"]


def test_a_failed_build_writes_nothing(tmp_path):
    with pytest.raises(reportgen.ReportError):
        reportgen.run(lab(tmp_path, "weights: nothing"), output=tmp_path / "new/folder")
    assert not (tmp_path / "new").exists()


def test_an_output_replaces_neither_an_input_nor_a_hand_written_file(tmp_path):
    config = lab(tmp_path).rename(tmp_path / "lab.json")
    write(tmp_path / "lab.tex", "My thesis")
    before = snapshot(tmp_path)
    for formats, why in [("html,json", "is an input"), ("html,tex", "not as reportgen wrote it")]:
        with pytest.raises(reportgen.ReportError, match=why):
            reportgen.run(config, output=tmp_path, formats=formats)
    assert snapshot(tmp_path) == before


def test_a_fixed_time_gives_the_same_bytes_anywhere(tmp_path):
    """Also with any --jobs, no home folder, another time zone and the C locale."""
    for folder in (here := tmp_path / "a", there := tmp_path / "elsewhere é"):
        lab(folder, "title: Größe µ\nhistory: true", grouped("ab"), "one")
        write(folder / "split.yaml", (folder / "one.yaml").read_text("utf-8") + "\nby: g")
        write(folder / "typo.yaml", "data: gone.csv\nx: x\ny: y")
    names, fixed = ["one.yaml", "split.yaml", "typo.yaml"], {"SOURCE_DATE_EPOCH": "1767225600"}
    bare = {"HOME": os.devnull, "LC_ALL": "C", "TZ": "Asia/Tokyo", "PYTHONHASHSEED": "1"}
    first = command(*names, "-f", "html,pdf,json,docx", "-j", 1, cwd=here, env=fixed)
    second = command(*(there / name for name in names), "-f", "html,pdf,json,docx", "-j", 2, env=fixed | bare)
    assert (first.returncode, second.returncode) == (2, 2), second.stderr
    built = [
        {name: each for name, each in snapshot(folder / "output").items() if "sqlite" not in name}
        for folder in (here, there)
    ]
    assert len(built[0]) == 20
    assert [name for name in built[0] if built[0][name] != built[1][name]] == []


@posix
def test_a_closed_log_changes_neither_the_reports_nor_the_status(tmp_path):
    config = lab(tmp_path, "by: g\nlimits: [slope > 9]", grouped("abc"))
    reading, writing = os.pipe()
    os.close(reading)
    run = command(config, "-f", "json", capture_output=False, stdout=writing, stderr=writing)
    os.close(writing)
    assert (run.returncode, len(results(tmp_path / "output/lab.json")["reports"])) == (3, 3)


@posix
def test_progress_is_a_bar_on_a_terminal_and_lines_in_a_log(tmp_path):
    config = lab(tmp_path, "by: g", grouped("abc"))
    screen, terminal = os.openpty()
    command(config, "-f", "json", capture_output=False, stderr=terminal)
    shown = b""
    os.set_blocking(screen, False)
    with suppress(OSError):
        while more := os.read(screen, 4096):
            shown += more
    os.close(screen), os.close(terminal)
    assert b"\r[" + b"#" * 20 + b" " * 10 + b"] 2 of 3" in shown
    assert command(config, "-f", "json", text=False).stderr.endswith(b"3 of 3 reports done\n")


@posix
def test_watch_outlives_an_error_and_opens_the_report_once(tmp_path):
    config, log, opened = lab(tmp_path), tmp_path / "log", tmp_path / "opened"
    browser = write(tmp_path / "browser", f'#!/bin/sh\necho "$1 $TMPDIR" >> "{opened}"\n')
    browser.chmod(0o755)
    line, env = (
        [*COMMAND, config, "-f", "json", "--watch", "--open"],
        {"BROWSER": str(browser), "TMPDIR": str(tmp_path)},
    )
    with log.open("w") as file, started(line, env, stderr=file) as run:
        wait_for(lambda: "Watching" in log.read_text())
        write(tmp_path / "d.csv", "x,y\n1,2\n")
        wait_for(lambda: "error: " in log.read_text())
        assert slope_in(tmp_path / "output/lab.json") == 2
        write(tmp_path / "d.csv", data(3))
        wait_for(lambda: slope_in(tmp_path / "output/lab.json") == 3)
        run.terminate()
        assert run.wait(PATIENCE) == 0
    assert opened.read_text() == f"{(tmp_path / 'output/lab.json').as_uri()} {tmp_path}\n"
