import sys

if pytest := sys.modules.get("pytest"):  # `make demo` uses the harness where pytest is not installed
    pytest.register_assert_rewrite("tests.harness", "tests.oracle", "tests.standbys")
