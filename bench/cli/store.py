"""`status`, `cache` and `publish`: the commands that work on what runs have stored."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Option

from bench.cli.display import print_table, say, size
from bench.cli.options import OUT, Out
from bench.harness.store.folder import Store


def status(out: Out = OUT) -> None:
    """Show what is done, running and failed, and why."""
    from bench.harness.execution.status import job_states
    from bench.harness.store.manifest import all_manifests

    store = Store.existing(out)
    rows = [
        (manifest.name, name, "done" if row.status == "ok" else row.status, len(row.fit_keys) or "", row.reason)
        for manifest in all_manifests(store)
        for name, row in manifest.rows.items()
    ]
    if rows:
        print_table(("Board", "Model", "State", "Fits", "Why"), rows)
    jobs = job_states(store)
    if shown := [
        (job.label, job.state, job.reason, job.details or "") for job in jobs if job.state in ("running", "failed")
    ]:
        print_table(("Job", "State", "Why", "Details"), shown)
    counts = ", ".join(f"{count} {state}" for state, count in sorted(Counter(job.state for job in jobs).items()))
    print(f"Jobs of unfinished runs: {counts}." if jobs else "No run is unfinished.")


def cache(
    out: Out = OUT,
    clear: Annotated[
        bool, Option("--clear", help="Delete the cache. Results stay, and nothing is trained again.")
    ] = False,
    prune: Annotated[bool, Option("--prune", help="Delete the weights and predictions that no board names.")] = False,
) -> None:
    """Show the disk space that the store takes, or free some."""
    from bench.harness.store.cleanup import clear_cache, prune_results, usage

    store = Store.existing(out)
    if clear:
        clear_cache(store)
    if prune:
        prune_results(store)
    print_table(("Part", "Entries", "Size"), [(part, entries, size(total)) for part, entries, total in usage(store)])


def publish(out: Out = OUT, to: Annotated[Path, Option(help="The public folder.")] = Path("leaderboards")) -> None:
    """Write the leaderboards, figures and HTML page. They hold aggregates only."""
    from bench.harness.boards import publish as boards

    count = boards.publish(out, to)
    say(f"Published {count} {'board' if count == 1 else 'boards'}. Start at {to / 'README.md'} or {to / 'index.html'}.")
