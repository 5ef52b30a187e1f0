"""Builds the Cython modules in src/_native as the package crucible._native."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_namespace_packages, setup

NATIVE = Path("src/_native")
INCLUDE = Path("build/include")
JOBS = os.cpu_count() or 1

# A module links the libraries whose declarations (src/_native/libs) it or its .pxd names.
LIBRARIES = {
    "openssl": ["ssl", "crypto"],
    "zlib": ["z"],
    "brotli": ["brotlidec"],
    "zstd": ["zstd"],
}


def expose_to_cimport() -> None:
    """Cython finds a .pxd by its dotted name, which the source tree does not spell out."""
    link = INCLUDE / "crucible" / "_native"
    link.parent.mkdir(parents=True, exist_ok=True)
    if not link.is_symlink():
        link.symlink_to(os.path.relpath(NATIVE, link.parent))


def extension(source: Path) -> Extension:
    text = "".join(path.read_text() for path in (source, source.with_suffix(".pxd")) if path.exists())
    return Extension(
        ".".join(("crucible._native", *source.relative_to(NATIVE).with_suffix("").parts)),
        [str(source)],
        libraries=[name for key, names in LIBRARIES.items() if f"libs.{key} " in text for name in names],
        define_macros=[("_GNU_SOURCE", "1")],
        extra_compile_args=["-O3", "-g0", "-fno-plt", "-fno-strict-aliasing", "-Wno-unused-function"],
    )


expose_to_cimport()
setup(
    packages=[
        *find_namespace_packages("src", include=["crucible*"], exclude=["*__pycache__", "*.egg-info"]),
        *(".".join(("crucible", *init.parent.parts[1:])) for init in NATIVE.rglob("__init__.py")),
    ],
    package_dir={"crucible": "src/crucible", "crucible._native": str(NATIVE)},
    package_data={"": ["*.pyi", "*.pxd", "*.sql", "py.typed"]},
    include_package_data=False,
    ext_modules=cythonize(
        [extension(source) for source in sorted(NATIVE.rglob("*.pyx"))],
        build_dir="build/cython",
        include_path=[str(INCLUDE)],
        nthreads=JOBS,
        compiler_directives={
            "language_level": 3,
            "auto_pickle": False,
            "binding": False,
            "boundscheck": False,
            "cdivision": True,
            "wraparound": False,
        },
    ),
    options={"build_ext": {"parallel": JOBS}},
)
