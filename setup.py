"""The optional C module. pyproject.toml has all the other settings."""

import os
import sys
from glob import glob

from setuptools import Extension, setup

_FLAGS = ["/std:c11"] if sys.platform == "win32" else ["-std=c11", "-fvisibility=hidden"]

setup(
    ext_modules=[
        Extension(
            "jsonvalue.speedups._native",
            sources=sorted(glob("jsonvalue/speedups/src/*.c")),
            depends=sorted(glob("jsonvalue/speedups/src/*.h")),
            extra_compile_args=_FLAGS,
            optional=os.environ.get("JSONVALUE_REQUIRE_SPEEDUPS") != "1",
        )
    ]
)
