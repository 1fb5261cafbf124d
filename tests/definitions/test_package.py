import io
import random
import stat
import warnings
import zipfile

import pytest

from milepost.definitions.package import unpack
from milepost.errors import Invalid, TooLarge
from milepost.limits import Limits

YAML = "toolbox: shop\n"


def zipped(*entries, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive, warnings.catch_warnings(action="ignore"):
        for name, content in entries:
            archive.writestr(name, content)
    return buffer.getvalue()


def link(name):
    entry = zipfile.ZipInfo(name)
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return entry


def test_yaml_loses_its_byte_order_mark():
    assert unpack(YAML.encode("utf-8-sig"), "shop.yaml", Limits()) == {"shop.yaml": YAML}


def test_a_zip_gives_its_yaml_files_in_order():
    others = [("README.md", "?"), ("__MACOSX/._a.yaml", b"\xff"), (".github/ci.yml", "on: push"), ("dir.yaml/", "")]
    files = unpack(zipped(("views/é.YML", "b"), ("a.yaml", "a"), *others), "shop.tbox", Limits())
    assert list(files.items()) == [("a.yaml", "a"), ("views/é.YML", "b")]


REFUSED = {
    "shop.tbox:2: this is not UTF-8": "a: b\nc: é".encode("latin-1"),
    "a.yaml:1: this is not UTF-8": zipped(("a.yaml", b"\xff")),
    '"../a.yaml" leads out': zipped(("../a.yaml", YAML)),
    '"/a.yaml" leads out': zipped(("/a.yaml", YAML)),
    'b.txt" leads out': zipped(("a.yaml", YAML), ("a\\..\\..\\b.txt", "")),
    '"a.yaml" is a link': zipped((link("a.yaml"), "b.yaml")),
    '"a.yaml" is there twice': zipped(("a.yaml", YAML), ("a.yaml", YAML)),
    "Use deflate": zipped(("a.yaml", YAML), compression=zipfile.ZIP_BZIP2),
    "no .yaml or .yml file": zipped(),
    "damaged": zipped(("a.yaml", YAML))[:-5],
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_package_is_refused(message):
    with pytest.raises(Invalid, match=message):
        unpack(REFUSED[message], "shop.tbox", Limits())


@pytest.mark.parametrize(("limit", "needed"), [("max_zip_entries", 3), ("max_zip_bytes", 60), ("max_yaml_bytes", 30)])
def test_limits_hold_for_all_entries_together(limit, needed):
    body = zipped(("a.yaml", "#" * 10), ("b.yaml", "#" * 20), ("c.png", "#" * 30))
    assert len(unpack(body, "shop.tbox", Limits(**{limit: needed}))) == 2
    with pytest.raises(TooLarge, match=f"MILEPOST_{limit.upper()}"):
        unpack(body, "shop.tbox", Limits(**{limit: needed - 1}))


def test_an_entry_that_understates_its_size_is_damaged():
    size = 5_000_000
    body = zipped(("a.yaml", "#" * size)).replace(size.to_bytes(4, "little"), (10).to_bytes(4, "little"))
    with pytest.raises(Invalid, match="damaged"):
        unpack(body, "shop.tbox", Limits())


def test_a_damaged_zip_is_refused_or_gives_the_right_text():
    generator, whole = random.Random(1), zipped(("a.yaml", YAML * 20))
    for _ in range(3000):
        body = bytearray(whole)
        for _ in range(generator.randint(1, 3)):
            body[generator.randrange(4, len(body))] = generator.randrange(256)
        try:
            files = unpack(bytes(body), "shop.tbox", Limits())
        except (Invalid, TooLarge):
            continue
        assert files == {"a.yaml": YAML * 20}
