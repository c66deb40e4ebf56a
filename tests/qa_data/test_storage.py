import stat
import sys

import pytest

from qa_data.storage import get_cache_directory, get_data_directory


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX file modes")
def test_storage_directories_get_private_permissions(home):
    (home / "data").mkdir(parents=True)
    for directory in (home, home / "data"):
        directory.chmod(0o755)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (get_cache_directory(), get_data_directory(), home)] == [
        0o700,
        0o700,
        0o755,
    ]


def test_get_cache_directory_returns_path_if_creation_fails(home):
    home.write_text("A file, not a directory.")
    assert get_cache_directory() == home / "cache"
