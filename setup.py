"""Has Go build the shared library that the Python package loads. pyproject.toml has the rest."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

_LIBRARY = "montgpu.libmontgpu"


def _glibc_needed(library: Path) -> int | None:
    """Returns the N of the newest glibc 2.N whose symbols a library names. An editable install has none yet."""
    minors = re.findall(rb"\0GLIBC_2\.(\d+)", library.read_bytes()) if library.exists() else []
    return max(map(int, minors), default=None)


class _BuildLibrary(build_ext):
    def get_ext_filename(self, fullname: str) -> str:
        return os.path.join(*fullname.split(".")) + ".so"

    def build_extension(self, ext: Extension) -> None:
        if shutil.which("go") is None:
            raise CompileError("montgpu's source needs Go 1.26 and a C compiler; a wheel of it needs neither")
        subprocess.run(["scripts/build-library", Path(self.get_ext_fullpath(ext.name)).absolute()], check=True)


class _Wheel(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        # The library is loaded by ctypes, so one wheel serves every version of Python.
        platform = super().get_tag()[2]
        glibc = _glibc_needed(Path(self.get_finalized_command("build_ext").get_ext_fullpath(_LIBRARY)))
        return "py3", "none", re.sub("^linux", f"manylinux_2_{glibc}", platform) if glibc else platform

    def write_wheelfile(self, wheelfile_base: str) -> None:
        super().write_wheelfile(wheelfile_base)
        subprocess.run(["scripts/notices", Path(wheelfile_base, "licenses", "linked"), "./cmd/libmontgpu"], check=True)


setup(
    ext_modules=[Extension(_LIBRARY, sources=[])],
    cmdclass={"build_ext": _BuildLibrary, "bdist_wheel": _Wheel},
)
