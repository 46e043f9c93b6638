from tests import releases


def test_doctor_finds_that_all_works(box):
    done = box.run("doctor", timeout=300)
    assert (done.returncode, "FAILED" in done.stdout) == (0, False), done.stdout
    assert f"Claude Code {releases.VERSION}" in done.stdout
    assert ("claude update" in done.stdout) != releases.can("module_calls_servers")  # the latest that it checks
    assert "ok      on Max" in done.stdout
    assert "ok      on Team" in done.stdout
    assert (box.model.requests, box.transcripts()) == ([], [])


def test_doctor_says_what_is_broken_and_what_to_do(box):
    broken = box.write("~/broken", '#!/bin/sh\n[ "$1" = --version ] && exec echo 9.9.9\necho it broke >&2; exit 3\n')
    broken.chmod(0o755)
    done = box.run("doctor", "--claude-bin", str(broken))
    assert done.returncode == 1
    assert all(words in done.stdout for words in ("FAILED", "it broke", "--debug-report"))
