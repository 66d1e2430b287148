import pytest

import tnsearch
from tnsearch.runtime.ray.worker import Worker, release


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file into a stand-in for the package, and gives the release that results."""
    monkeypatch.setattr(tnsearch, "__file__", str(tmp_path / "__init__.py"))

    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
        return release()

    return write


def test_any_change_in_any_folder_is_noticed(write, tmp_path):
    releases = [
        write("a.py", b"x = 1"),
        write("new/deep/__init__.py", b""),
        write("new/deep/b.py", b"y = 1"),
        write("new/deep/b.py", b"y = 2"),
        write("new/table.json", b"[]"),
    ]
    (tmp_path / "new").rename(tmp_path / "other")
    assert len({*releases, release()}) == len(releases) + 1
    assert "install the same on every node" in Worker().set_up(releases[-1])


def test_caches_and_line_endings_do_not_count(write):
    first = write("a.py", b"x = 1\n")
    assert write("a.py", b"x = 1\r\n") == first
    assert write("new/__pycache__/a.pyc", b"\0") == write(".DS_Store", b"\0") == first
