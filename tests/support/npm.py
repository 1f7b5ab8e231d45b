"""Packages from npm, for tests that hold Tenon against ObjectStack's own."""

import os
import shutil
import subprocess

import pytest


def install_packages(folder):
    """Those of the folder's package.json, once. Returns their `node_modules`."""
    if not shutil.which("npm"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("npm was not found. On Debian: apt-get install npm")
    if not (folder / "node_modules").exists():
        command = ["npm", "install", "--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run(command, cwd=folder, check=True)
    return folder / "node_modules"
