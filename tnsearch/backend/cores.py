"""How many cores this process may use."""

import os
from contextlib import suppress
from pathlib import Path

_QUOTA_FILES = ("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")  # cgroup 2 and 1


def available_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The cores in the affinity mask, or as many whole ones as the quota in `cgroup` allows."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such controller, or a quota of "max"
            quota, period = (int(n) for name in names for n in (cgroup / name).read_text().split())
            if quota > 0:
                limits.append(max(1, quota // period))
    return min(limits)
