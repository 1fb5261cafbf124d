"""The docs name everything that a user can type, and their examples run."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from milepost import client
from milepost.cli.main import app
from milepost.definitions import dashboards, fields, objects, reader, views
from milepost.definitions.items import Shape
from tests.support.running import bare_environment, running

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
COMMANDS = typer.main.get_command(app).commands


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL)


TOOLBOXES = [
    pytest.param(text, id=page)
    for page in PAGES
    for language, text in blocks(page)
    if language == "yaml" and re.search(r"^toolbox:", text, re.MULTILINE)
]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_flag_is_documented(name):
    section = re.search(rf"^## {name}\n(.*?)(?=^## |\Z)", PAGES["commands.md"], re.MULTILINE | re.DOTALL)[1]
    commands = getattr(COMMANDS[name], "commands", {name: COMMANDS[name]}).values()
    flags = {flag for each in commands for parameter in each.params for flag in parameter.opts if flag.startswith("--")}
    assert set(re.findall(r"--[a-z-]*[a-z]", section)) == flags


def test_every_yaml_key_is_documented():
    shapes = [
        each
        for module in (objects, fields, views, dashboards)
        for each in vars(module).values()
        if isinstance(each, Shape)
    ]
    assert dashboards.TILE in shapes
    for shape in [reader.document_shape(), *shapes]:
        page = PAGES["dashboards.md" if shape is dashboards.TILE else "toolboxes.md"]
        assert [key for key in shape.readers if f"`{key}`" not in page] == []


def test_every_public_name_of_the_sdk_is_documented():
    methods = [name for each in (client.Client, client.Subscription) for name in vars(each) if name[0] != "_"]
    assert [name for name in client.__all__ + methods if not re.search(rf"`(\w+\.)?{name}\b", PAGES["python.md"])] == []


@pytest.mark.parametrize("text", TOOLBOXES)
def test_every_whole_toolbox_deploys(module_server, text):
    module_server.apply("toolbox: shop", "shop", allow_data_loss=True)
    name = re.search(r"^toolbox: *(\S+)", text, re.MULTILINE)[1]
    try:
        assert module_server.apply(text, name)["changes"]
    finally:
        module_server.apply(f"toolbox: {name}", name, allow_data_loss=True)


def test_the_python_examples_run(shop, tmp_path):
    code = "\n".join(text for language, text in blocks("python.md") if language == "python")
    (tmp_path / "depot.yaml").write_text(next(text for language, text in blocks("python.md") if language == "yaml"))
    shop.apply("toolbox: shop", "shop", allow_data_loss=True)
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=shop.environment, capture_output=True, text=True, timeout=120
    )
    shop.apply("toolbox: depot", "depot", allow_data_loss=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.splitlines() == re.findall(r"^ *print\(.*  # (.*)", code, re.MULTILINE)


def test_the_tutorial_gives_what_it_shows(tmp_path):
    """Each block after "as `FILE`:" is saved, and each `$` line is run and its output compared."""
    environment = bare_environment(tmp_path)
    environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
    steps = re.findall(r"(?:as `(\S+)`:\n\n)?^```(\w*)\n(.*?)^```", PAGES["tutorial.md"], re.MULTILINE | re.DOTALL)
    ran = 0
    with running(["milepost", "serve", "--port", "0"], tmp_path, environment) as server:
        address = server.wait_for(r"127\.0\.0\.1:\d+")
        for file, language, text in steps:
            if file:
                (tmp_path / file).write_text(text)
            if language != "console":
                continue
            text = text.replace("127.0.0.1:8420", address)
            for command, shown in re.findall(r"^\$ ((?:.*[\\,]\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
                result = subprocess.run(
                    ["bash", "-c", f"exec 2>&1; {command}"],
                    cwd=tmp_path,
                    env=environment,
                    stdout=subprocess.PIPE,
                    text=True,
                )
                pattern = ".*".join(map(re.escape, shown.strip().split("...")))
                assert re.fullmatch(pattern, result.stdout.strip()), f"$ {command}\n{result.stdout}"
                ran += 1
    assert ran == PAGES["tutorial.md"].count("\n$ ") > 0
