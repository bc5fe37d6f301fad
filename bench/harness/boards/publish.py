"""Writes the pages of boards: private ones in the store, and public ones in a folder that the user names."""

from pathlib import Path

from bench.core.errors import UserError
from bench.harness.boards.load import summary_key, summary_of
from bench.harness.store import migrate
from bench.harness.store.folder import Store
from bench.harness.store.manifest import Manifest, manifests
from bench.utils.atomic import write_atomically


def save_pages(store: Store, manifest: Manifest) -> None:
    """Write the board's pages under `--out`. They are rendered once for each summary."""

    def make(folder: Path) -> None:
        from bench.report.pages import write_board

        write_board(summary_of(store, manifest), folder / "pages", figures=False)

    pages = store.cache.build("pages", summary_key(store, manifest), make) / "pages"
    for page in pages.rglob("*.*"):
        if page.is_file():
            write_atomically(store.boards / page.relative_to(pages), page.read_text("utf-8"))


def publish(out: Path, to: Path) -> int:
    """Write every board of a store, with figures, an index and the HTML page. Gives their number."""
    from bench.report import pages

    store = Store.existing(out)
    summaries = [summary_of(store, manifest) for manifest in manifests(store)]
    if not summaries:
        raise UserError(f"{out} holds no finished board.", "Use `run` first.")
    if to.expanduser().is_file():
        raise UserError(f"{to} is a file.", "Give --to a folder.")
    pages.publish(summaries, to.expanduser(), migrate.published_board)
    return len(summaries)
