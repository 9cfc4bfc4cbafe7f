"""The processor: its name, its instructions, its measured peak, and how to hold every side to fewer."""

import ctypes
import os
import platform
import re
from pathlib import Path

from harness import TAMIS, Result, limit_suffix, measure

# Each library's own switch. Tamis follows oneDNN's; ONNX Runtime has none.
AVX2_ONLY = {
    "DNNL_MAX_CPU_ISA": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "CT2_FORCE_CPU_ISA": "AVX2",
}
# AVX-512 with VNNI and no bf16, as on Ice Lake.
NO_BF16 = dict.fromkeys(("DNNL_MAX_CPU_ISA", "ONEDNN_MAX_CPU_ISA"), "AVX512_CORE_VNNI")
M_TRIM_THRESHOLD = -1
M_MMAP_MAX = -4


def threads() -> int:
    return len(os.sched_getaffinity(0))


def held_to_avx2() -> bool:
    return os.environ.get("DNNL_MAX_CPU_ISA") == "AVX2"


def has(*features: str) -> bool:
    """Whether the sides may use any of these extensions beyond AVX2."""
    return not held_to_avx2() and not set(features).isdisjoint(Path("/proc/cpuinfo").read_text().split())


def float_type() -> str:
    """The peers'."""
    return "bf16" if has("avx512_bf16", "amx_bf16") and not limit_suffix() else "f32"


def own_type() -> str:
    return measure(TAMIS, "info", "--json")["precision"]


def name() -> str:
    """With the family and model numbers, since a virtual machine often hides the rest."""
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    if "model name" not in fields:
        return platform.machine()
    return f"{fields['model name']} (family {fields.get('cpu family')}, model {fields.get('model')})"


def peak() -> Result:
    """Operations a second on the vector units of all threads, by type. NaN where it cannot be measured."""
    program = TAMIS.with_name("tamis-peak")
    if not program.exists():
        return dict.fromkeys(("f32", "bf16", "int16", "int8"), float("nan"))
    width = "avx512" if has("avx512f") else "avx2"
    return measure(program, threads(), width, float_type(), "vnni" if has("avx512_vnni", "avx_vnni") else "")


def forward_operations(model: object) -> float:
    """Tamis's arithmetic for a token, in dense layers. The last layer gives only keys and values."""
    sizes = measure(TAMIS, "info", model, "--json")
    return 2.0 * sizes["hidden_size"] ** 2 * (12 * (sizes["layers"] - 1) + 2)


def keep_freed_memory() -> None:
    """Otherwise glibc hands each large tensor back to the kernel, and the next one faults its pages in."""
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, -1)
