import json
import random
import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from milepost.definitions.model import (
    Calculation,
    Dashboard,
    Lookup,
    ObjectRules,
    Parameter,
    Place,
    Tile,
    Toolbox,
    View,
)
from milepost.definitions.reader import read_toolbox
from milepost.definitions.schema import Field, FieldType, ObjectSchema, parse_field_type
from milepost.errors import Invalid, TooLarge
from milepost.limits import Limits

MISTAKES = re.findall(
    r"=== (.*?)\n(.*?)---\n(.*?)\n(?====|\Z)", Path(__file__).with_name("mistakes.txt").read_text(), re.S
)
TEXT, MONEY = FieldType("text"), FieldType("decimal", 12, 2)
SHOP = """\
toolbox: shop
timezone: Europe/Amsterdam
objects:
  orders:
    key: id
    fields:
      id: text
      Bedrag (€): {type: "decimal(12,2)"}
views:
  every_order: SELECT * FROM orders
  big:
    sql: |
      SELECT * FROM orders
      WHERE id = $id
    parameters:
      id: text
dashboards:
  sales_today:
    tiles:
      - view: every_order
      - title: Big
        view: big
        chart: bar
        y: Bedrag (€)
        currency: EUR
        width: 6
"""


def read(text, **limits):
    return read_toolbox({"shop.yaml": text}, Limits(**limits), "shop")


def test_short_forms_and_defaults_give_the_whole_model():
    orders = ObjectSchema("orders", (Field("id", TEXT), Field("Bedrag (€)", MONEY)), ("id",), "Europe/Amsterdam")
    views = {
        "every_order": View("every_order", "SELECT * FROM orders"),
        "big": View("big", "SELECT * FROM orders\nWHERE id = $id\n", {"id": Parameter(TEXT, required=True)}),
    }
    tiles = (
        Tile("Every order", "every_order"),
        Tile("Big", "big", "bar", y=("Bedrag (€)",), width=6, format="currency", currency="EUR"),
    )
    dashboards = {"sales_today": Dashboard("sales_today", "Sales today", tiles)}
    assert read(SHOP).toolbox == Toolbox("shop", "Europe/Amsterdam", {"orders": orders}, views, dashboards)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_places_give_the_line_on_which_the_text_starts(newline):
    lines = {
        (): 1,
        ("objects", "orders"): 4,
        ("objects", "orders", "fields", "Bedrag (€)"): 8,
        ("views", "every_order", "sql"): 10,
        ("views", "big", "sql"): 13,
        ("dashboards", "sales_today", "tiles", 1): 21,
        ("dashboards", "sales_today", "tiles", 1, "y"): 24,
    }
    places = read(SHOP.replace("\n", newline)).places
    assert {path: places[path] for path in lines} == {path: Place("shop.yaml", line) for path, line in lines.items()}


@pytest.mark.parametrize(("text", "message"), [case[1:] for case in MISTAKES], ids=[case[0] for case in MISTAKES])
def test_a_mistake_gets_its_file_line_and_fix(text, message):
    with pytest.raises(Invalid) as caught:
        read(text)
    assert (caught.value.code, caught.value.message) == ("invalid_definition", message)


def test_derived_fields_and_the_row_filter_stay_out_of_the_schema():
    source = read("""\
objects:
  orders:
    fields:
      total: {calculate: amount * 2}
      amount: "decimal(12,2)"
      tier: {lookup: customers.tier, match: {id: total}}
      number: {lookup: [v1.customers, No.], match: {id: amount}, unfiltered: true}
    row_filter: tier = user_attribute('tier')
  plain: {fields: {id: text}}
""")
    derived = {
        "total": Calculation("amount * 2"),
        "tier": Lookup("customers", "tier", {"id": "total"}),
        "number": Lookup("v1.customers", "No.", {"id": "amount"}, unfiltered=True),
    }
    rules = ObjectRules(("total", "amount", "tier", "number"), derived, "tier = user_attribute('tier')")
    assert source.toolbox.rules == {"orders": rules}
    assert source.toolbox.objects["orders"].fields == (Field("amount", MONEY),)
    assert source.place("objects", "orders", "fields", "tier", "match", "id").line == 6


@pytest.mark.parametrize(("written", "readers"), [("ana", ("ana",)), ("[ana, sales]", ("ana", "sales")), ("[]", ())])
def test_views_and_dashboards_name_their_readers(written, readers):
    text = f"views: {{v: {{sql: SELECT 1, readers: {written}}}}}\ndashboards: {{d: {{tiles: [], readers: {written}}}}}"
    toolbox = read(text).toolbox
    assert toolbox.views["v"].readers == toolbox.dashboards["d"].readers == readers


def test_names_that_look_like_other_values_stay_as_written():
    fields = read("objects: {2026: {key: [007], fields: {007: text, no: text, 1.50: text, 2026-04-06: text}}}")
    schema = fields.toolbox.objects["2026"]
    assert (schema.field_names, schema.key) == (["007", "no", "1.50", "2026-04-06"], ("007",))


@pytest.mark.parametrize(
    ("kind", "written", "default"),
    [
        ("text", "007", "007"),
        ("text", "true", "true"),
        ("text", "''", ""),
        ("text", "'null'", "null"),
        ("text", "null", None),
        ("integer", "-9007199254740993", -9007199254740993),
        ("float", "1e3", 1000.0),
        ("float", "-.inf", "-Infinity"),
        ("boolean", "True", True),
        ("'decimal(30,20)'", "0.10000000000000000001", "0.10000000000000000001"),
        ("date", "2026-04-06", "2026-04-06"),
    ],
)
def test_the_type_of_a_parameter_decides_what_its_default_means(kind, written, default):
    source = read(f"views: {{v: {{sql: SELECT $p, parameters: {{p: {{type: {kind}, default: {written}}}}}}}}}")
    parameter = source.toolbox.views["v"].parameters["p"]
    assert (parameter.default, type(parameter.default), parameter.required) == (default, type(default), False)


def test_files_and_documents_merge_and_share_the_zone():
    files = {
        "a.yaml": "objects: {a: {fields: {id: text}}}\n---\nobjects: {b: {fields: {id: text}}}",
        "empty.yaml": "",
        "z.yaml": "toolbox: shop\ntimezone: Asia/Kolkata",
    }
    toolbox = read_toolbox(files, Limits()).toolbox
    assert toolbox.name == "shop"
    assert {name: schema.timezone for name, schema in toolbox.objects.items()} == dict.fromkeys("ab", "Asia/Kolkata")


def test_files_may_not_disagree_or_repeat_a_name():
    files = {"a.yaml": "timezone: UTC\nviews: {v: SELECT 1}", "b.yaml": "timezone: CET\nviews: {v: SELECT 2}"}
    with pytest.raises(Invalid) as caught:
        read_toolbox(files, Limits())
    assert caught.value.message.splitlines() == [
        'a.yaml:1: the toolbox has no name. Add "toolbox: NAME".',
        'b.yaml:1: "timezone" is "CET" here, but "UTC" at a.yaml:1. Give it once.',
        'b.yaml:2: view "v" has the same name as view "v" at a.yaml:2. Rename or remove one.',
    ]


def test_aliases_and_merge_keys_share_fields():
    text = "objects:\n a: {fields: &shared {id: text, n: text}}\n b: {fields: {<<: *shared, n: integer, at: date}}"
    fields = read(text).toolbox.objects["b"].fields
    assert [(field.name, str(field.type)) for field in fields] == [("id", "text"), ("n", "integer"), ("at", "date")]


def test_json_reads_as_the_same_toolbox():
    text = SHOP.replace("Big", "Big 📦")
    assert read(json.dumps(YAML(typ="safe").load(text))).toolbox == read(text).toolbox


def test_every_type_reads_back_from_its_own_text():
    plain = [FieldType(kind) for kind in ("text", "integer", "float", "boolean", "date", "timestamp")]
    types = plain + [FieldType("decimal", digits, scale) for digits in range(1, 39) for scale in range(digits + 1)]
    assert [parse_field_type(str(each)) for each in types] == types
    assert parse_field_type("DECIMAL( 12, 2 )") == MONEY


def test_only_the_first_twenty_problems_are_listed():
    with pytest.raises(Invalid, match=r"\A(shop.yaml:.*\n){20}There are more"):
        read("\n".join(f"key{number}: 1" for number in range(5000)))


def doubling(first, times):
    return f"a0: &a0 {first}\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(times))


@pytest.mark.parametrize(
    ("text", "error", "setting"),
    [
        (doubling("x", 40), TooLarge, "MAX_YAML_NODES"),
        (doubling("x" * 20_000, 15), TooLarge, "MAX_DECOMPRESSED_BYTES"),
        ("[" * 100_000, Invalid, "MAX_NESTING"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(64)), Invalid, "MAX_NESTING"),
        ("#" * (2**21 + 1), TooLarge, "MAX_YAML_BYTES"),
        (f"objects: {{o: {{fields: {{{', '.join(f'f{n}: text' for n in range(2001))}}}}}}}", Invalid, "MAX_FIELDS"),
    ],
    ids=["aliases", "aliased text", "nesting", "nesting through aliases", "size", "fields"],
)
def test_a_limit_names_its_setting(text, error, setting):
    with pytest.raises(error, match=f"MILEPOST_{setting}"):
        read(text)


def test_a_toolbox_just_at_the_limits_is_read():
    text = "objects: {o: {fields: {a: text, b: text}}}"
    source = read(text, max_nesting=4, max_yaml_nodes=11, max_fields=2, max_yaml_bytes=len(text))
    assert source.toolbox.objects["o"].field_names == ["a", "b"]


@pytest.mark.parametrize("seed", range(3))
def test_damaged_yaml_is_read_or_refused_with_a_place(seed):
    generator = random.Random(seed)
    pieces = [
        *"{}[]:,-?|>'\"#%@\t\n\0\x85",
        "&a ",
        "*a",
        "<<: ",
        "!",
        "!!str ",
        "\n---\n",
        "~",
        '"\\U99999999"',
        "%YAML 1.9",
    ]
    for _ in range(200):
        text = SHOP
        for _ in range(generator.randint(1, 3)):
            at = generator.randrange(len(text))
            text = text[:at] + generator.choice(pieces) + text[at + generator.choice([0, 0, 1, 8]) :]
        try:
            source = read(text)
        except Invalid as error:
            assert all(re.match(r"shop\.yaml:\d+: .*[.?]$", line) for line in error.message.split("\n")), text
        else:
            assert source.toolbox.name == "shop"
