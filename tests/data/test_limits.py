import psutil
import pytest

from tnsearch.data.limits import total_memory

HOST = psutil.virtual_memory().total


@pytest.mark.parametrize(
    ("groups", "files", "limit"),
    [
        ("0::/", {"memory.max": 10**6}, 10**6),
        ("0::/", {"memory.max": "max"}, HOST),
        ("0::/job/step", {"job/memory.max": 10**6, "job/step/memory.max": "max"}, 10**6),
        ("5:cpu:/\n4:memory:/docker/1", {"memory/memory.limit_in_bytes": 10**6}, 10**6),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 2**63}, HOST),
    ],
)
def test_a_container_s_memory_counts(tmp_path, groups, files, limit):
    assert total_memory(tmp_path / "not linux") == HOST
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": groups, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert total_memory(tmp_path) == limit
