import csv
import io
import json
import os
import pty
import select
import shutil
import subprocess

import httpx
import pytest

from milepost.client import Client
from tests.support.running import MILEPOST, running
from tests.support.server import free_port
from tests.support.shop import SHOP

REGIONS = ["東京", "=1+2", "-5", 'a,"b"\nc', "[red]\x1b[2J\x9b", None]


def output(result):
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def complaint(result):
    assert (result.returncode, result.stdout) == (1, "")
    assert "Traceback" not in result.stderr
    return result.stderr


@pytest.fixture
def awkward(shop):
    shop.write("orders", [{"id": n, "region": region, "amount": -(10**n)} for n, region in enumerate(REGIONS)])
    return lambda *flags: output(shop.run("query", "SELECT region, amount FROM orders ORDER BY id", *flags))


def test_a_table_lines_up_and_shows_control_characters_as_text(awkward):
    assert awkward().splitlines() == [
        r"region                    amount",
        r"--------------------  ----------",
        r"東京                       -1.00",
        r"=1+2                      -10.00",
        r"-5                       -100.00",
        r'a,"b"\nc                -1000.00',
        r"[red]\u001b[2J\u009b   -10000.00",
        r"NULL                  -100000.00",
        "(6 rows)",
    ]


def test_json_holds_the_values_of_the_reply(awkward):
    expected = [{"region": region, "amount": f"-{10**n}.00"} for n, region in enumerate(REGIONS)]
    assert json.loads(awkward("--format", "json")) == expected


@pytest.mark.parametrize(("flags", "formula"), [((), "'=1+2"), (("--verbatim",), "=1+2")])
def test_csv_holds_no_formula_unless_asked(awkward, flags, formula):
    header, *rows = csv.reader(io.StringIO(awkward("--format", "csv", *flags)))
    assert header == ["region", "amount"]
    assert [region for region, _ in rows] == [REGIONS[0], formula, *REGIONS[2:5], ""]
    assert rows[0][1] == "-1.00"


def test_a_view_takes_parameters(shop):
    shop.write("orders", [{"id": 1, "region": "n", "amount": 1}, {"id": 2, "region": "s", "amount": 9}])
    ask = ["query", "--view", "revenue", "--format"]
    assert output(shop.run(*ask, "csv", "--param", "least=1.50")) == "region,revenue\ns,9.00\n"
    assert json.loads(output(shop.run(*ask, "json", "--param", "least=10"))) == []


def test_a_reader_that_leaves_early_is_no_error(shop):
    command = f"{' '.join(MILEPOST)} query 'SELECT * FROM range(100000)' --format csv | head -1"
    assert (
        output(subprocess.run(command, shell=True, env=shop.environment, capture_output=True, text=True)) == "range\n"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["query"], "Give either SQL"),
        (["query", "SELECT * FROM ordrs"], "ordrs"),
        (["query", "SELECT '\udcff'"], "UTF-8"),
        (["query", "--view", "revenue", "--param", "least"], "NAME=VALUE"),
        (["query", "--view", "revenue", "--param", "least=much"], "much"),
        (["watch", "--view", "revenu"], "revenu"),
        (["link", "--user", "nobody"], "nobody"),
        (["apply", "missing.yaml"], "missing.yaml: No such file"),
    ],
)
def test_a_mistake_is_a_message(shop, arguments, message):
    assert message in complaint(shop.run(*arguments))


@pytest.mark.parametrize("arguments", [["status"], ["watch", "SELECT 1"]])
def test_an_absent_server_is_a_message(arguments):
    environment = {**os.environ, "MILEPOST_URL": f"http://127.0.0.1:{free_port()}"}
    result = subprocess.run([*MILEPOST, *arguments], env=environment, capture_output=True, text=True)
    assert "milepost serve" in complaint(result)


def test_apply_shows_its_changes_and_guards_data(shop, tmp_path):
    shop.write("orders", {"id": 1, "weight": 2.5})
    file = tmp_path / "named otherwise.yaml"
    file.write_text(SHOP)
    assert "no changes" in output(shop.run("apply", file))
    file.write_text(SHOP.replace("weight: float", "note: text"))
    assert "--allow-data-loss" in complaint(shop.run("apply", file))
    planned = output(shop.run("apply", file, "--dry-run", "--allow-data-loss")).splitlines()
    assert "nothing was changed" in planned[0]
    assert sorted((line[:10], "loses data" in line) for line in planned[1:]) == [
        ("  + field ", False),
        ("  - field ", True),
    ]
    assert shop.query("SELECT weight FROM orders") == [[2.5]]
    assert f"  {shop.url}/dashboards/sales%20today" in output(shop.run("apply", file, "--allow-data-loss")).splitlines()
    assert shop.query("SELECT note FROM orders") == [[None]]


def test_apply_takes_a_folder_or_a_zip_and_names_the_file_at_fault(shop, tmp_path):
    folder = tmp_path / "depot"
    (folder / "views").mkdir(parents=True)
    (folder / ".hidden.yaml").write_text("not: a toolbox")
    (folder / "a.yaml").write_text("objects: {toolbox: {fields: {toolbox: text}}}")
    (folder / "views" / "b.yml").write_text("views:\n  tools: {sq: SELECT * FROM toolbox}")
    assert complaint(shop.run("apply", folder)).startswith("views/b.yml:2: ")
    (folder / "views" / "b.yml").write_text("views:\n  tools: SELECT * FROM toolbox")
    assert output(shop.run("apply", ".", cwd=folder)).startswith('Toolbox "depot" is deployed')
    (folder / "z.yaml").write_text("views: {}\ntoolbox: depot")
    packed = shutil.move(shutil.make_archive(tmp_path / "v2", "zip", folder), tmp_path / "v2.tbox")
    assert output(shop.run("apply", packed)).startswith('Toolbox "depot" is up to date')


def test_link_prints_nothing_but_a_link_that_signs_in(shop):
    (link,) = output(shop.run("link", "--user", "admin", "--dashboard", "sales today")).splitlines()
    with httpx.Client(follow_redirects=True, trust_env=False) as browser:
        assert browser.get(link).url.path == "/dashboards/sales today"
        assert browser.get(f"{shop.url}/api/session").json()["user"] == "admin"


def test_status_counts_rows(shop):
    commit = shop.write("orders", [{"id": 1}, {"id": 2}])["commit"]
    lines = output(shop.run("status")).splitlines()
    assert lines[0].startswith(f"{shop.url}: commit {commit:,} ")
    assert ["orders", "2"] in [line.split() for line in lines]
    assert lines[-1] == "No problems."


@pytest.mark.parametrize(
    ("output_format", "empty", "changed"),
    [
        ("table", r"^\(0 rows", r"^north +7\.00\n\(1 row at commit"),
        ("json", r'"rows": \[\]}$', r'"revenue": "7.00"}]}$'),
    ],
)
def test_watch_prints_each_change_into_a_pipe(shop, tmp_path, output_format, empty, changed):
    with running(
        [*MILEPOST, "watch", "--view", "revenue", "--format", output_format], tmp_path, shop.environment
    ) as watch:
        watch.wait_for(empty)
        shop.write("orders", {"id": 1, "region": "north", "amount": 7})
        watch.wait_for(changed)
        assert watch.interrupt() == 0
    assert "\x1b" not in watch.output


def test_watch_redraws_what_fits_a_terminal(shop):
    screen, terminal = pty.openpty()
    environment = {**shop.environment, "TERM": "xterm", "LINES": "10", "COLUMNS": "80"}
    command = [*MILEPOST, "watch", "SELECT id, region FROM orders ORDER BY id"]
    seen = b""
    with subprocess.Popen(command, env=environment, stdout=terminal, stderr=terminal) as watch:
        try:
            for awaited in (b"(0 rows", b"(6 of 50 rows"):
                while awaited not in seen:
                    assert select.select([screen], [], [], 60)[0], seen
                    seen += os.read(screen, 65536)
                shop.write("orders", [{"id": n, "region": "[red]\x07"} for n in range(50)])
        finally:
            watch.kill()
            os.close(screen)
            os.close(terminal)
    assert rb" 5  [red]\u0007" in seen
    assert b" 6  [red]" not in seen


def test_explain_draws_the_plan_or_says_why_there_is_none(shop):
    joined = "SELECT a.region, count(*) FROM orders a LEFT JOIN orders b ON b.id = a.id + $step GROUP BY 1"
    verdict, _, *tree = output(shop.run("explain", joined, "--param", "step=1")).splitlines()
    assert verdict.startswith("Incremental")
    operators = [line for line in tree if "costs: " not in line]
    assert len(tree) == 2 * len(operators)
    assert any("join: left" in line for line in operators)
    assert sum("scan: orders" in line for line in operators) == 2

    rolled_up = output(shop.run("explain", "SELECT region, count(*) FROM orders GROUP BY ROLLUP (region)"))
    assert rolled_up.startswith("Rerun") and "ROLLUP" in rolled_up
    assert json.loads(output(shop.run("explain", "--view", "revenue", "--format", "json")))["mode"] == "incremental"
    assert "revenue" in complaint(shop.run("explain", "--view", "revenu"))


def test_explain_shows_what_a_running_view_holds(shop):
    shop.write("orders", [{"id": n, "region": region, "amount": 1} for n, region in enumerate("aabc")])
    with Client(shop.url, shop.token) as client, client.subscribe(view="revenue", timeout=60):
        assert "measured: 3 rows" in output(shop.run("explain", "--view", "revenue"))
