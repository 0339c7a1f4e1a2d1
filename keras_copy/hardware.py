"""What this machine's processor offers. It imports no TensorFlow."""

import os
from pathlib import Path

ONEDNN = "TF_ENABLE_ONEDNN_OPTS"
"""Read once, at TensorFlow's import. Its fast bfloat16 products on a CPU are oneDNN's."""
OP_THREADS = "TF_NUM_INTRAOP_THREADS"
"""How many threads TensorFlow may split one op among."""


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def op_threads() -> int:
    """For a small model, whose ops are better run side by side than split among all cores."""
    return max(cores() // 2, 1)


def has_bfloat16(description: Path = Path("/proc/cpuinfo")) -> bool:
    """Whether it is an x86 that multiplies in bfloat16. Only Linux says."""
    flags = description.read_text().split() if description.is_file() else []
    return "avx512_bf16" in flags or "amx_bf16" in flags
