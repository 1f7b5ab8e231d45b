"""What the Dockerfile's image holds: a wheel built from Docker's context, installed with the pinned dependencies."""

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
_UV = Path(sys.executable).with_name("uv")


def install_wheel(folder):
    """The path of its `tenon` command. Test processes that name one folder share one installation."""
    folder.mkdir(exist_ok=True)
    source, venv, done = folder / "source", folder / "venv", folder / "done"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            _copy_context(source)
            _uv(source, "build", "--wheel", "--python", sys.executable, "--out-dir", folder)
            [wheel] = folder.glob("*.whl")
            _uv(source, "venv", "--clear", "--python", sys.executable, venv)
            pinned = ["--only-binary", ":all:", "--constraints", "constraints.txt"]
            _uv(source, "pip", "install", "--compile-bytecode", "--python", venv, *pinned, wheel)
            shutil.rmtree(source)
            done.touch()
    return venv / "bin" / "tenon"


def _copy_context(source):
    """.dockerignore leaves everything out, then lets some paths in, then leaves parts of those out again."""
    everything, *rules = (line for line in (ROOT / ".dockerignore").read_text().splitlines() if line[0] != "#")
    assert everything == "*"
    source.mkdir(exist_ok=True)
    for rule in rules:
        if not rule.startswith("!"):
            for path in list(source.glob(rule)):
                shutil.rmtree(path)
        elif (path := ROOT / rule[1:]).is_dir():
            shutil.copytree(path, source / rule[1:], dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.pyc*"))
        else:
            shutil.copy(path, source)


def _uv(cwd, *arguments):
    subprocess.run([_UV, "--quiet", *arguments], cwd=cwd, check=True)
