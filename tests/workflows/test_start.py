import subprocess

import pytest

import start


@pytest.mark.parametrize(
    ("python", "machine", "version", "named"),
    [
        ("macosx-10.9-universal2", "arm64", (14, 5), None),
        ("macosx-10.9-universal2", "x86_64", (14, 5), "Intel"),
        ("macosx-11.0-arm64", "arm64", (13, 6), "macOS 14"),
        ("win-amd64", "AMD64", (), None),
        ("win-amd64", "ARM64", (), None),  # emulated
        ("win-arm64", "ARM64", (), "ARM"),
        ("win32", "AMD64", (), "32-bit"),
        ("linux-x86_64", "x86_64", (2, 36), None),
        ("linux-x86_64", "x86_64", (2, 17), "glibc"),
        ("linux-x86_64", "x86_64", (), "glibc"),  # musl
        ("linux-aarch64", "aarch64", (2, 28), "glibc 2.31"),
        ("linux-aarch64", "aarch64", (2, 36), None),
        ("freebsd-14.0-RELEASE-amd64", "amd64", (), "Linux"),
    ],
)
def test_a_platform_without_wheels_gets_a_sentence(python, machine, version, named):
    refusal = start.why_unsupported(python, machine, version)
    assert refusal is None if named is None else named in refusal


@pytest.mark.parametrize(
    ("python", "glibc", "named"),
    [
        ((3, 10), 39, "3.11 to 3.14"),
        ((3, 15), 39, "3.11 to 3.14"),
        ((3, 14), 31, "2.34"),
        ((3, 14), 34, None),
    ],
)
def test_a_python_without_wheels_gets_a_sentence(python, glibc, named):
    refusal = start.why_unsupported("linux-x86_64", "x86_64", (2, glibc), python)
    assert refusal is None if named is None else named in refusal


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Return the commands that start.py runs on a Linux with these programs, of which some fail."""

    def commands(*programs, failing=()):
        ran = []

        def call(command, **_):
            ran.append(" ".join(command))
            (start.VENV / ("conda-meta" if "create" in command else "lib")).mkdir(parents=True, exist_ok=True)
            return command[0] in failing

        monkeypatch.setattr(start, "VENV", tmp_path / ".venv")
        with monkeypatch.context() as patch:
            patch.setattr("sys.platform", "linux")
            patch.setattr("shutil.which", lambda name, path=None: name if name in programs else None)
            patch.setattr(subprocess, "call", call)
            start.install_python_packages("")
        return ran

    monkeypatch.delenv("FEWSHOT_TORCH_INDEX", raising=False)
    return commands


def test_without_an_nvidia_card_torch_comes_from_conda_forge(install):
    create, pillow, pip = install("micromamba")
    assert pillow.endswith("--force-reinstall --no-deps pillow")
    assert "pytorch=*=cpu" in create
    assert "torch==" not in pip
    assert install("micromamba") == []


def test_an_index_of_cpu_builds_comes_first(install, monkeypatch):
    monkeypatch.setenv("FEWSHOT_TORCH_INDEX", "file:///wheels")
    assert "--index-url file:///wheels torch==" in install("conda")[1]


@pytest.mark.parametrize(
    ("programs", "warns"), [(["conda", "nvidia-smi"], False), (["conda"], True), ([], True)]
)
def test_otherwise_it_comes_from_pypi(install, capsys, programs, warns):
    *_, venv, pip = install(*programs, failing=["conda"])
    assert "-m venv" in venv
    assert "torch==" in pip
    assert ("4 GB of CUDA" in capsys.readouterr().out) == warns
