"""Compile the hot packages with mypyc. Without a C compiler the same source installs as it is."""

import sys
from pathlib import Path

from setuptools import find_packages, setup

COMPILED = ("plan", "world", "agent", "drivers")
DATA = {"simlab.fakes": "fakes", "simlab.scenarios": "scenarios"}


def extensions():
    # An editable install stays interpreted, or edits would have no effect.
    if not {"bdist_wheel", "build_ext"} & set(sys.argv):
        return []
    from mypyc.build import mypycify

    sources = [
        path.as_posix()
        for package in COMPILED
        for path in sorted(Path("simlab", package).glob("*.py"))
        if path.stem not in ("__init__", "concurrent", "replications")
    ]
    options = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent"]
    modules = mypycify([*options, *sources], debug_level="0", group_name="simlab.core")
    for module in modules:
        module.optional = True
        if sys.platform != "win32":
            # Fused multiply-add would round differently from the interpreter. Hidden symbols
            # let the compiler inline calls between modules.
            flags = ["-ffp-contract=off", "-fvisibility=hidden", "-fno-plt", "-fno-math-errno"]
            # Faster together, and none changes a value.
            flags += ["-finline-limit=200", "-fomit-frame-pointer"]
            flags += ["-fmerge-constants", "-fno-trapping-math"]
            module.extra_compile_args = [*module.extra_compile_args, *flags]
    return modules


setup(
    packages=[*find_packages(include=["simlab*"]), *DATA],
    package_dir={"simlab": "simlab", **DATA},
    ext_modules=extensions(),
)
