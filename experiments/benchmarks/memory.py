"""How much memory a measurement took."""

import re
from pathlib import Path


def peak_megabytes() -> float:
    """The most that this process has held; NaN where the system does not say."""
    status = Path("/proc/self/status")
    peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(peak[1]) * 1024 / 1e6 if peak else float("nan")
