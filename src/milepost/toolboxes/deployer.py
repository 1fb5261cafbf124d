"""Deploys a toolbox: all of it in one commit, or nothing."""

import threading
from functools import partial

import msgspec

from milepost.access.audit import AUDIT, Act, Actor, Audit
from milepost.access.users import User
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
from milepost.toolboxes.permission import check_permission
from milepost.toolboxes.policy import Policy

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
    def __init__(self, engine: Engine, audit: Audit, limits: Limits) -> None:
        self._engine, self._audit, self._limits = engine, audit, limits
        self._lock = threading.Lock()
        engine.ensure(_TOOLBOXES)
        rows = engine.rows(_TOOLBOXES.name)
        toolboxes = {row["name"]: msgspec.json.decode(row["definition"], type=Toolbox) for row in rows}
        self.policy = Policy(Deployed(toolboxes))

    @property
    def deployed(self) -> Deployed:
        return self.policy.deployed

    def apply(self, source: Source, user: User, address: str | None, dry_run: bool, allow_data_loss: bool) -> Deploy:
        new = source.toolbox
        with self._lock:
            check_permission(user, source, self.policy)
            others = dict(self.deployed.toolboxes)
            old = others.pop(new.name, None)
            check_names(source, Deployed(others))
            after = Deployed({**self.deployed.toolboxes, new.name: new})
            check_views(source, after, {REJECTS.name: REJECTS, AUDIT.name: AUDIT}, self._limits)
            changes = list(differences(old, new))
            if not allow_data_loss:
                _refuse_data_loss(changes)
            if dry_run:
                return Deploy(new.name, self._engine.commit, True, changes)
            policy, act = Policy(after), Act(Actor(user.name, address), "deploy", new.name, changes)
            outcome = self._audit.commit(act, _engine_changes(old, source))
            self.policy = policy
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
