"""Deploys a toolbox: all of it in one commit, or nothing."""

import threading
from functools import partial

import msgspec

from milepost.definitions.model import Source, Toolbox
from milepost.definitions.schema import Field, FieldType, ObjectSchema
from milepost.engine.changes import Change, Define, Drop, RowChange
from milepost.engine.engine import Engine
from milepost.engine.rejects import REJECTS
from milepost.errors import Conflict
from milepost.limits import Limits
from milepost.toolboxes.checks import check_names, check_views
from milepost.toolboxes.deployed import Deployed
from milepost.toolboxes.differences import Difference, differences
from milepost.toolboxes.migration import migrated

# The checked definition is stored beside its files, so that a start never depends on reading YAML again.
_TOOLBOXES = ObjectSchema(
    "milepost_toolboxes", tuple(Field(name, FieldType("text")) for name in ("name", "definition", "files")), ("name",)
)


class Deploy(msgspec.Struct):
    toolbox: str
    commit: int
    dry_run: bool
    changes: list[Difference]


class Deployer:
    def __init__(self, engine: Engine, limits: Limits) -> None:
        self._engine, self._limits = engine, limits
        self._lock = threading.Lock()
        engine.ensure(_TOOLBOXES)
        rows = engine.rows(_TOOLBOXES.name)
        self.deployed = Deployed({row["name"]: msgspec.json.decode(row["definition"], type=Toolbox) for row in rows})

    def apply(self, source: Source, dry_run: bool = False, allow_data_loss: bool = False) -> Deploy:
        new = source.toolbox
        with self._lock:
            others = dict(self.deployed.toolboxes)
            old = others.pop(new.name, None)
            check_names(source, Deployed(others))
            after = Deployed({**self.deployed.toolboxes, new.name: new})
            check_views(source, after, {REJECTS.name: REJECTS}, self._limits)
            changes = list(differences(old, new))
            if not allow_data_loss:
                _refuse_data_loss(changes)
            if dry_run:
                return Deploy(new.name, self._engine.commit, True, changes)
            outcome = self._engine.submit(_engine_changes(old, source)).result()
            self.deployed = after
            return Deploy(new.name, outcome.commit, False, changes)


def _refuse_data_loss(changes: list[Difference]) -> None:
    if losses := [f"- {c.action} {c.kind} {c.name}: {c.detail}" for c in changes if c.loses_data]:
        fix = "Nothing was changed. To go ahead, use --allow-data-loss (over HTTP, allow_data_loss=true)."
        raise Conflict("\n".join(["This deploy could lose stored data:", *losses, fix]), "data_loss")


def _engine_changes(old: Toolbox | None, source: Source) -> list[Change]:
    new, before = source.toolbox, old.objects if old else {}
    definition, files = (msgspec.json.encode(part).decode() for part in (new, source.files))
    return [
        *(Drop(name) for name in before if name not in new.objects),
        *(Define(s, partial(migrated, s)) for name, s in new.objects.items() if s != before.get(name)),
        RowChange.of(_TOOLBOXES, "upsert", [{"name": new.name, "definition": definition, "files": files}]),
    ]
