"""Keeps the text rules that a row was trained under, so that `predict` reads new notes by the same ones."""

from bench.core.results import Row
from bench.harness.store import migrate
from bench.harness.store.folder import stored
from bench.text.rules import Rules, load_rules, read_rules, rules_key
from bench.utils.cache import Cache
from bench.utils.serialise import read_json, to_json, typed

RULES = "rules.json"


def keep_rules(results: Cache) -> str:
    """Store the rules that are in force, and give their key."""
    key = rules_key()
    results.build("rules", key, lambda folder: (folder / RULES).write_text(to_json(load_rules())))
    return key


def rules_of(results: Cache, row: Row) -> Rules:
    if not row.rules:
        return read_rules((migrate.FORMAT_1_RULES,))
    return typed(read_json(stored(results, "rules", row.rules) / RULES), Rules)
