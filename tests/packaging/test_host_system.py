import sys
from types import SimpleNamespace

import pytest

import host_system


def mock_platform(monkeypatch, system, machine, version):
    monkeypatch.setattr(host_system, "sys", SimpleNamespace(**vars(sys) | {"platform": system}))
    monkeypatch.setattr(host_system, "sysconfig", SimpleNamespace(get_platform=lambda: f"win-{machine}"))
    monkeypatch.setattr(host_system.platform, "machine", lambda: machine)
    monkeypatch.setattr(host_system.platform, "mac_ver", lambda: (version,))
    monkeypatch.setattr(host_system.platform, "libc_ver", lambda: ("glibc" if version else "", version))


@pytest.mark.parametrize(
    ("platform", "expected_name"),
    [
        (("darwin", "x86_64", "14.5"), "Intel Mac"),
        (("darwin", "arm64", "13.6.1"), "macOS 13.6.1"),
        (("win32", "arm64", ""), "Windows on ARM"),
        (("linux", "x86_64", ""), "without glibc"),
        (("linux", "x86_64", "2.4"), "glibc 2.4"),
        (("linux", "aarch64", "2.36"), "glibc 2.36"),
        (("linux", "riscv64", "2.40"), "riscv64"),
    ],
)
def test_an_unsupported_platform_is_named(monkeypatch, platform, expected_name):
    mock_platform(monkeypatch, *platform)
    with pytest.raises(SystemExit, match=f"cannot run on .*{expected_name}"):
        host_system.check_platform()


@pytest.mark.parametrize(
    "platform",
    [
        ("darwin", "arm64", "14.0"),
        ("darwin", "arm64", "10.16"),
        ("linux", "x86_64", "2.34"),
        ("linux", "aarch64", "2.39"),
        ("win32", "amd64", ""),
    ],
)
def test_the_oldest_supported_platforms_are_accepted(monkeypatch, platform):
    mock_platform(monkeypatch, *platform)
    assert host_system.describe_unsupported_platform() == ""
