"""pyproject.toml, uv.lock and the launcher's constants agree with each other and with the source."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from itertools import chain

import pytest
from packaging.requirements import Requirement
from packaging.tags import compatible_tags, cpython_tags, mac_platforms
from packaging.utils import canonicalize_name, parse_wheel_filename

import host_system
import virtual_environment
from sample_projects import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
LOCK_TEXT = (ROOT / "uv.lock").read_text("utf-8")
PACKAGES = {package["name"]: package for package in tomllib.loads(LOCK_TEXT)["package"] if "version" in package}
CUDA_PACKAGES = set(filter(virtual_environment.CUDA_PACKAGE_PATTERN.fullmatch, PACKAGES))


def test_the_dependencies_are_exactly_what_the_source_imports():
    imported = set()
    for file in [*ROOT.glob("core/**/*.py"), *ROOT.glob("gui/**/*.py")]:
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                imported |= {name.split(".")[0] for name in names}
    foreign = {name for name in imported - sys.stdlib_module_names if not name.startswith("oddsift")}
    owners = packages_distributions()
    needed = {canonicalize_name(owners[name][0]) for name in foreign - {"PySide6", "shiboken6"}}
    loaded_indirectly = {"requests", "pyside6-essentials", "imagecodecs"}
    assert {Requirement(line).name for line in PROJECT["dependencies"]} == needed | loaded_indirectly


def test_every_lower_bound_is_the_locked_version():
    for requirement in map(Requirement, chain(PROJECT["dependencies"], *PROJECT["optional-dependencies"].values())):
        lower_bounds = [specifier.version for specifier in requirement.specifier if specifier.operator == ">="]
        assert lower_bounds == [PACKAGES[requirement.name]["version"]], requirement.name


def test_the_launcher_reads_the_lock_as_a_toml_parser_does():
    assert virtual_environment.read_locked_versions() == {name: PACKAGES[name]["version"] for name in PACKAGES}


def test_the_lock_refers_to_pypi_alone():
    assert {package["source"].get("registry") for package in PACKAGES.values()} == {"https://pypi.org/simple"}
    assert set(re.findall(r"\w+://[^/]*", LOCK_TEXT)) == {"https://pypi.org", "https://files.pythonhosted.org"}


def test_only_torch_depends_on_the_packages_that_its_cpu_build_leaves_out():
    dependents = {
        name
        for name, package in PACKAGES.items()
        if any(dependency["name"] in CUDA_PACKAGES for dependency in package.get("dependencies", ()))
    }
    assert dependents - CUDA_PACKAGES == {"torch"}
    assert {entry["name"] for entry in PACKAGES["torch"]["dependencies"] if "marker" in entry} <= CUDA_PACKAGES


def list_linux_platforms(machine):
    _, newest_minor = host_system.MIN_GLIBC_VERSIONS[machine]
    return [f"manylinux_2_{minor}_{machine}" for minor in range(newest_minor + 1)] + [f"manylinux2014_{machine}"]


@pytest.mark.parametrize(
    ("platforms", "unused_packages"),
    [
        (list_linux_platforms("x86_64"), set()),
        (list_linux_platforms("aarch64"), {"fdasrsf"}),  # a benchmark's peer, which the launcher never installs
        (list(mac_platforms((*host_system.MIN_MACOS_VERSION, 0), "arm64")), CUDA_PACKAGES),
        (["win_amd64"], CUDA_PACKAGES),
    ],
)
def test_the_oldest_supported_platforms_have_a_wheel_of_all_but_the_source_only_packages(platforms, unused_packages):
    version = host_system.parse_version(virtual_environment.PYTHON_VERSION)
    supported_tags = {*cpython_tags(version, platforms=platforms), *compatible_tags(version, platforms=platforms)}

    def is_supported(wheel):
        return bool(supported_tags & parse_wheel_filename(wheel["url"].rpartition("/")[2])[3])

    without_wheel = {name for name in PACKAGES if not any(map(is_supported, PACKAGES[name].get("wheels", ())))}
    assert without_wheel - unused_packages == set(virtual_environment.SOURCE_ONLY_PACKAGES)
