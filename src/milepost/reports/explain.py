"""Which parts of a view are incremental, which are rerun and why, and what each costs."""

from collections.abc import Sequence

import msgspec

from milepost.dataflow.node import Node
from milepost.reports.results import KeptResult
from milepost.reports.selects import LiveSelect
from milepost.reports.viewset import Viewset
from milepost.sql import plan

_AGGREGATE_NAMES = {"ranked": "quantile", "between": "quantile"}


class Part(msgspec.Struct):
    operator: str
    detail: str
    cost: str
    inputs: list["Part"] = []
    shared: bool = False
    rows: int | None = None
    bytes: int | None = None
    seconds: float | None = None


def explain(select: LiveSelect, viewsets: Sequence[Viewset], measured: bool = True) -> dict[str, object]:
    """Measured figures count rows that a reader's filter hides, so only administrators may have them."""
    running = next((v for v in viewsets if measured and v.result and v.wanted.select.key == select.key), None)
    reason = running.reason if running else select.reason
    if reason is not None or select.plan is None:
        when = "after each change to what it reads" + ", and once a second" * select.reads_clock
        root = Part("rerun", ", ".join(select.statement.objects), f"the whole query, in a worker, {when}")
        root.seconds = running.build_seconds if running else None
    else:
        kept = running.result if running else None
        steps = _part(select.plan.root, kept.page.root if isinstance(kept, KeptResult) else None)
        root = Part("page", "ordered" if select.plan.order else "", "a comparison for each changed row", [steps])
    return {
        "mode": "incremental" if reason is None else "rerun",
        "reason": reason and f"It has {reason}.",
        "columns": select.columns,
        "running": running is not None,
        "plan": root,
    }


def _part(step: plan.Step, node: Node | None) -> Part:
    inputs = zip(step.inputs, node.inputs if node else [None] * len(step.inputs), strict=True)
    part = Part(*_words(step), [_part(*each) for each in inputs])
    if node:
        part.shared, part.seconds = len(node.consumers) > 1, round(node.seconds, 4)
        part.rows, part.bytes = node.operator.rows, node.operator.bytes
    return part


def _words(step: plan.Step) -> tuple[str, str, str]:
    match step:
        case plan.Scan():
            fields = sorted(
                {c for each in (step.projection.where, *step.projection.outputs) if each for c in each.reads}
            )
            names = ", ".join(step.object.field_names[field] for field in fields)
            return (
                "scan",
                f"{step.object.name} ({names}){', filtered' * step.sparse}",
                "its expressions, for each changed row",
            )
        case plan.Project():
            return "project", "filtered" if step.projection.where else "", "its expressions, for each changed row"
        case plan.Grouping():
            names = ", ".join(dict.fromkeys(_AGGREGATE_NAMES.get(a.function, a.function) for a in step.aggregates))
            return "group", f"{names or 'distinct'}, by {_keys(step.keys)}", "a lookup for each changed row"
        case plan.Join():
            detail = f"{step.kind}, on {_keys(step.keys)}{' and a condition' * bool(step.condition)}"
            return "join", detail, "a lookup for each changed row, and a row for each of its matches"
        case plan.TopRows():
            return "top rows", f"{step.count}, by {_keys(step.keys)}", "a few comparisons for each changed row"
        case plan.Regroup():
            detail = f"{'window functions' if step.by_row else 'a rare aggregate'}, by {_keys(step.keys)}"
            return "regroup", detail, "every row of each group that a change touches"
        case plan.ClockFilter():
            return "clock filter", "rows leave" if step.keeps_above else "rows enter", "nothing until a row is due"
        case plan.Union():
            return "union", "", "nothing"
    return "renumber", "", "a lookup for each changed row"


def _keys(count: int) -> str:
    return {0: "no key", 1: "one key"}.get(count, f"{count} keys")
