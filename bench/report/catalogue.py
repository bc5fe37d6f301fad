"""Describes models in Markdown, from their cards and search spaces."""

from collections.abc import Iterable

from bench.core.model import ModelCard, Setting
from bench.core.registry import Entry

INTRODUCTION = """# Models

Written by `python -m bench list --model all > docs/models.md`. Trial 0 of a study uses the default, which the quick
profile may replace. `ensemble` is described under [Evaluation](evaluation.md#the-ensemble)."""


def _search(setting: Setting) -> str:
    if setting.between:
        return f"{setting.between[0]:g} to {setting.between[1]:g}" + (", log scale" if setting.log else "")
    quick = f" (quick: {', '.join(map(str, setting.quick_among))})" if setting.quick_among else ""
    return ", ".join(map(str, setting.among)) + quick


def _early(setting: Setting) -> str:
    return f"; from trial 1: {', '.join(map(str, setting.early))}" if setting.early else ""


def _describe(entry: Entry[ModelCard]) -> str:
    card = entry.card
    fields = {
        "Source": card.reference,
        "On the leaderboard of": card.paper,
        "Inputs": (", ".join(card.all_inputs) or "none") + (", with history" if card.history else ""),
        "Read only where the data has them": ", ".join(card.optional_inputs),
    }
    lines = [f"- {name}: {value}" for name, value in fields.items() if value]
    for name, overrides in card.ablations.items():
        lines.append(f"- Ablation `{name}`: " + ", ".join(f"`{key}={value}`" for key, value in overrides.items()))
    lines += [f"- Departure: {departure}" for departure in card.departures]
    table = ["| Setting | Default | Quick | Searched |", "|---|---|---|---|"]
    for name, setting in entry.load().space.items():
        quick = "" if setting.quick is None else setting.quick
        table.append(f"| `{name}` | {setting.default} | {quick} | {_search(setting)}{_early(setting)} |")
    parts = f"## {card.name}", card.summary, "\n".join(lines), "\n".join(table) if len(table) > 2 else ""
    return "\n\n".join(filter(None, parts))


def model_page(entries: Iterable[Entry[ModelCard]]) -> str:
    described = [_describe(entry) for entry in entries]
    return "\n\n".join([INTRODUCTION, *described] if len(described) > 1 else described)
