import pytest

pytest.register_assert_rewrite("tests.harness", "tests.oracle", "tests.standbys")
