import json
import os
import pty
import re
import signal
import subprocess
from contextlib import ExitStack, suppress

import pytest

from milepost.client import Client


def define(server, name, fields, key=(), timezone="UTC"):
    definition = {"fields": fields} | ({"key": list(key)} if key else {})
    server.apply(json.dumps({"timezone": timezone, "objects": {name: definition}}), name)


def written(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


def loaded(server, *arguments, **options):
    result = server.run("load", *arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def refused(server, *arguments):
    result = server.run("load", *arguments)
    assert (result.returncode, result.stdout) == (1, "")
    assert "Traceback" not in result.stderr
    return result.stderr


@pytest.mark.parametrize("name", ["receipt", "sepsis"])
def test_live_views_count_a_public_event_log(module_server, shared_data, name):
    expected = json.loads((shared_data / "logs" / "EXPECTED.json").read_text())["logs"][f"{name}.csv"]
    case, activity, time = (expected[f"{role}_column"] for role in ("case", "activity", "timestamp"))
    define(module_server, name, {case: "text", activity: "text", time: "timestamp"})
    counts = f'count(*), count(DISTINCT "{case}") FROM {name}'
    with Client(module_server.url, module_server.token) as client, ExitStack() as stack:
        totals = stack.enter_context(client.subscribe(f"SELECT {counts}"))
        by_activity = stack.enter_context(client.subscribe(f'SELECT "{activity}", {counts} GROUP BY 1'))
        assert list(map(tuple, totals.table)) == [(0, 0)]

        output = loaded(module_server, name, shared_data / "logs" / f"{name}.csv")

        commit = client.query("SELECT 1").commit
        assert list(map(tuple, totals.wait_for(commit, 60))) == [(expected["events"], expected["cases"])]
        rows = list(by_activity.wait_for(commit, 60))
    assert {row[0]: row[1] for row in rows} == expected["events_per_activity"]
    assert {row[0]: row[2] for row in rows} == expected["cases_per_activity"]
    assert '"org:group"' in output


def test_northwind_is_refused_at_its_first_ragged_line_or_loads_with_rejects(module_server, shared_data):
    path = shared_data / "logs" / "northwind_orders.csv"
    fields = {"orderID": "integer", "orderDate": "date", "shippedDate": "timestamp", "freight": "decimal(8,2)"}
    define(module_server, "northwind", fields | {"shipRegion": "text", "shipCountry": "text"}, ["orderID"])

    message = refused(module_server, "northwind", path)
    assert "line 4: the header has 14 columns, but this line has 15" in message
    assert "Nothing was written" in message
    assert module_server.query("SELECT count(*) FROM northwind") == [[0]]

    output = loaded(module_server, "northwind", path, "--on-error", "reject", "--nulls", "NULL")
    assert "830 records into northwind: 654 accepted, 176 rejected" in output
    assert module_server.query("SELECT count(*), count(*) FILTER (shipRegion = 'NULL') FROM northwind") == [[654, 0]]
    rejects = module_server.query("SELECT source, place, record FROM milepost_rejects WHERE target = 'northwind'")
    lines = path.read_text(encoding="utf-8").splitlines()
    ragged = [[path.name, f"line {number}", line] for number, line in enumerate(lines, 1) if line.count(",") != 13]
    assert (len(rejects), sorted(rejects)) == (176, sorted(ragged))


def test_partial_rows_apply_in_the_files_order(module_server, tmp_path):
    define(module_server, "partial", {"id": "integer", "a": "text", "b": "text"}, ["id"])
    module_server.write("partial", [{"id": 1, "a": "old", "b": "old"}, {"id": 2, "a": "old", "b": "old"}])
    rows = [{"id": 1, "a": "first"}, {"id": 2, "b": None}, {"id": 1, "a": "second"}, {"id": 3, "b": "new"}]
    loaded(module_server, "partial", written(tmp_path, "rows.json", json.dumps(rows)))
    assert module_server.query("FROM partial ORDER BY id") == [[1, "second", "old"], [2, "old", None], [3, None, "new"]]


def test_flags_settle_what_a_piped_file_does_not(module_server):
    define(module_server, "my flags", {"at": "timestamp", "amount": "integer"}, timezone="Europe/Amsterdam")
    text, flags = "When\tamount\n03/04/2026 12:00\t1.250\n", ["--dates", "%d/%m/%Y", "--decimal-mark", ","]
    flags += ["--rename", "When=at", "--separator", "tab"]
    loaded(module_server, "my flags", "/dev/stdin", *flags, input=text)
    loaded(module_server, "my flags", "/dev/stdin", *flags, "--timezone", "Asia/Tokyo", input=text)
    assert module_server.query('FROM "my flags" ORDER BY 1') == [
        ["2026-04-03T03:00:00Z", 1250],
        ["2026-04-03T10:00:00Z", 1250],
    ]


def test_mistakes_get_a_message(module_server, tmp_path):
    define(module_server, "mistakes", {"n": "integer"})
    path = written(tmp_path, "rows.csv", "n\n1\n[bold]\x1b[2J\n")
    assert r'line 3: field "n": "[bold]\u001b[2J" is not a number' in refused(module_server, "mistakes", path)
    assert 'Did you mean "mistakes"' in refused(module_server, "mistaks", path)
    assert "No such file" in refused(module_server, "mistakes", tmp_path / "absent.csv")
    assert "no time zone" in refused(module_server, "mistakes", path, "--timezone", "Mars")
    assert "COLUMN=FIELD" in refused(module_server, "mistakes", path, "--rename", "n")
    assert module_server.query("SELECT count(*) FROM mistakes") == [[0]]


def test_a_terminal_shows_progress_for_both_phases(module_server, tmp_path):
    define(module_server, "shown", {"n": "integer"})
    command = [*module_server.command, "load", "shown", written(tmp_path, "rows.csv", "n\n1\n")]
    ours, theirs = pty.openpty()
    shown, environment = b"", module_server.environment | {"TERM": "xterm"}
    with subprocess.Popen(command, env=environment, stdout=theirs, stderr=theirs), suppress(OSError):
        os.close(theirs)
        while more := os.read(ours, 4096):
            shown += more
    os.close(ours)
    assert re.search(rb"Checking.*100%.*Writing.*100%.*1 accepted", shown, re.DOTALL)


def test_a_load_that_is_refused_midway_says_how_far_it_got_and_resumes(start_server, tmp_path):
    server = start_server(MILEPOST_MAX_VALUE_BYTES="50")
    define(server, "events", {"n": "integer", "note": "text"})
    lines = [f"{n},{'x' * 60 if n == 700 else 'y' if n % 3 else ''}\n" for n in range(1000)]
    path = written(tmp_path, "events.csv", "n,note\nbad,\n" + "".join(lines))
    del server.environment["MILEPOST_MAX_VALUE_BYTES"]
    server.environment["MILEPOST_MAX_BODY_BYTES"] = "6000"

    message = refused(server, "events", path, "--on-error", "reject")
    [[count]] = server.query("SELECT count(*) FROM events")
    assert 0 < count <= 700
    assert f"Written: {count} of 1,000 rows, up to line {count + 2}.\n" in message
    resume = ["--on-error", "reject", "--resume", message.split()[-1]]

    server.kill()
    server.start()
    assert "same file" in refused(server, "events", written(tmp_path, "other.csv", "n\n1"), *resume)
    for _ in range(2):
        loaded(server, "events", path, *resume)
        assert server.query("SELECT count(*), count(DISTINCT n) FROM events") == [[1000, 1000]]
        assert server.query("SELECT place FROM milepost_rejects") == [["line 2"]]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_load_that_is_stopped_resumes_without_duplicates(module_server, tmp_path, how, monkeypatch):
    name = f"stopped_{how.name.lower()}"
    define(module_server, name, {"n": "integer"})
    path = written(tmp_path, "rows.csv", "n\n" + "".join(f"{n}\n" for n in range(20_000)))
    monkeypatch.setitem(module_server.environment, "MILEPOST_MAX_BODY_BYTES", "4000")
    command = [*module_server.command, "load", name, path]
    with subprocess.Popen(command, env=module_server.environment, stderr=subprocess.PIPE, text=True) as process:
        load_id = process.stderr.readline().split()[-1]
        while process.poll() is None and not module_server.http.get(f"/api/objects/{name}").json()["rows"]:
            pass
        process.send_signal(how)
        assert "Traceback" not in process.stderr.read()
    loaded(module_server, name, path, "--resume", load_id)
    assert module_server.query(f"SELECT count(*), count(DISTINCT n) FROM {name}") == [[20_000, 20_000]]
