"""Milepost installed as its users would, outside the checkout, with its dashboard in a real browser."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browser import browser, page, tile  # noqa: F401
from tests.support.running import bare_environment, running

ROOT = Path(__file__).parents[2]
UV = (sys.executable, "-m", "uv")
INDEX_PAGE = "milepost/server/static/index.html"


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=900, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The work tree as a git repository of its own, without anything that was built."""
    copy = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    git = ("git", "-C", copy, "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-verify", "--message", "Snapshot")
    return copy


@pytest.fixture(scope="module")
def without_node(tmp_path_factory):
    """An environment whose PATH has every program but those of Node.js."""
    folder = tmp_path_factory.mktemp("bin")
    for directory in filter(Path.is_dir, map(Path, os.get_exec_path())):
        for program in directory.iterdir():
            if program.name not in ("node", "npm", "npx") and not (folder / program.name).is_symlink():
                (folder / program.name).symlink_to(program)
    return {**os.environ, "PATH": str(folder)}


@pytest.fixture(scope="module")
def distributions(repository, without_node, tmp_path_factory):
    """The sdist, and the wheel that is made from it with no need for Node.js."""
    dist = tmp_path_factory.mktemp("dist")
    run(*UV, "build", "--python", sys.executable, "--sdist", "--out-dir", dist, repository)
    (sdist,) = dist.glob("*.tar.gz")
    run(
        *UV, "build", "--python", sys.executable, "--no-build-isolation", "--wheel", "-o", dist, sdist, env=without_node
    )
    (wheel,) = dist.glob("*.whl")
    return sdist, wheel


def install(home, *requirement, **options):
    run(*UV, "venv", "--python", sys.executable, home / "venv")
    run(
        *UV,
        "pip",
        "install",
        "--python",
        home / "venv",
        "-c",
        ROOT / "constraints.txt",
        *requirement,
        cwd=home,
        **options,
    )
    return home / "venv" / "bin" / "milepost"


def see_the_demo_move(milepost, home, page):  # noqa: F811
    command = [milepost, "demo", "--port", "0", "--data", "data"]
    with running(command, home, bare_environment(home)) as demo:
        link = demo.wait_for(r"^http://\S+/sign-in\S+$")
        page.goto(link)
        latest = tile(page, "Latest orders")
        revenue = tile(page, "Revenue this hour")
        expect(revenue).to_contain_text(re.compile(r"\d"))
        expect(revenue).not_to_have_text(revenue.text_content())

        order = {"slot": -1, "customer": "Posted by a test", "placed_at": "2100-01-01T00:00:00Z"}
        headers = {"Authorization": f"Bearer {(home / 'data' / 'admin-token').read_text().strip()}"}
        url = httpx.URL(link).join("/api/objects/orders/rows")
        httpx.post(url, json=order, headers=headers, trust_env=False).raise_for_status()
        expect(latest).to_contain_text(order["customer"])
        page.close()
        assert demo.interrupt() == 0


def test_the_distributions_hold_the_web_app_and_no_build_tools(distributions):
    sdist, wheel = distributions
    with tarfile.open(sdist) as source, zipfile.ZipFile(wheel) as built:
        assert INDEX_PAGE in built.namelist()
        assert any(name.endswith("web/package-lock.json") for name in source.getnames())
        assert [name for name in source.getnames() + built.namelist() if "node_modules" in name] == []


def test_the_demo_runs_from_a_wheel(distributions, tmp_path, page):  # noqa: F811
    see_the_demo_move(install(tmp_path, distributions[1]), tmp_path, page)


def test_the_demo_runs_from_a_git_url_on_a_machine_without_node(repository, without_node, tmp_path, page):  # noqa: F811
    see_the_demo_move(install(tmp_path, f"git+{repository.as_uri()}", env=without_node), tmp_path, page)


def test_no_lock_file_names_a_registry():
    assert "://" not in (ROOT / "constraints.txt").read_text()
    assert '"resolved"' not in (ROOT / "web" / "package-lock.json").read_text()
