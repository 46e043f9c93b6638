"""The package as users get it, outside the checkout."""

import subprocess
import sys

import pytest

from pty_claude._testing.model import Reply, use
from tests.harness import STREAM, lines
from tests.releases import ROOT


def run(*argv):
    subprocess.run(argv, check=True, cwd="/")


@pytest.mark.sample
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_the_main_job(box, tmp_path, source):
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
    run(sys.executable, "-m", "venv", tmp_path / "a venv")
    run(tmp_path / "a venv/bin/pip", "install", "--quiet", *(list(tmp_path.glob("*.whl")) or [f"git+file://{ROOT}"]))
    box.command = [str(tmp_path / "a venv/bin/pty-claude")]
    box.script(
        Reply(use("Bash", command="printenv VISUAL || echo NO-EDITOR")), Reply(use("Bash", command="touch made"))
    )
    result = lines(box.run("-p", "go", "--allowedTools=Bash(printenv:*)", *STREAM).stdout)[-1]
    assert (result["result"], len(result["permission_denials"])) == ("OK", 1)
    assert "NO-EDITOR" in box.model.requests[1].newest[0]["content"]
    for verb, extra in (("serve", ".[http]"), ("acp", ".[acp]")):
        assert extra in box.run(verb).stderr
