"""Has Go build the shared library that the Python package loads. pyproject.toml has the rest."""

import os
import shutil
import subprocess
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError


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
        return "py3", "none", super().get_tag()[2]

    def write_wheelfile(self, wheelfile_base: str) -> None:
        super().write_wheelfile(wheelfile_base)
        subprocess.run(["scripts/notices", Path(wheelfile_base, "licenses", "linked"), "./cmd/libmontgpu"], check=True)


setup(
    ext_modules=[Extension("montgpu.libmontgpu", sources=[])],
    cmdclass={"build_ext": _BuildLibrary, "bdist_wheel": _Wheel},
)
