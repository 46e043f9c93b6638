"""Run ESLint on the hooks module and its tests. It is installed on first use."""

import os
import subprocess
import sys

from tests import releases

ESLINT = "9.39.1"  # version 10 does not run on Node 18, which Debian 12 has
FOLDERS = ("pty_claude/_plugin/hooks", "tests/module")


def main():
    modules = releases.from_npm("eslint", ESLINT)
    command = [modules / ".bin/eslint", "--config=tests/module/eslint.config.cjs", "--max-warnings=0", *FOLDERS]
    env = {**os.environ, "NODE_PATH": str(modules)}  # the configuration loads ESLint's recommended rules from there
    return subprocess.run(command, cwd=releases.ROOT, env=env, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
