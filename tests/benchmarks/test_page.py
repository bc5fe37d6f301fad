"""How long the leaderboard page takes to open, with a dozen boards of 27 rows."""

import time

from playwright.sync_api import sync_playwright

from bench.report.figures import draw
from bench.report.summarise import summarise
from bench.report.website import render
from tests.report.boards import full_board


def test_opening_a_dozen_boards(chromium, tmp_path):
    """Two of them have 25 labels. Processor time is that of the page's own thread."""
    one, many = (summarise(full_board(labels, seeds=2)) for labels in (1, 25))
    kinds = [(many, draw(many))] * 2 + [(one, draw(one))] * 10
    boards, figures = ({f"ward/strict/task{at}": kind[part] for at, kind in enumerate(kinds)} for part in (0, 1))
    file = tmp_path / "index.html"
    file.write_text(render(boards, figures))
    print(f"\n{file.stat().st_size / 1e6:.1f} MB")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        for view, ready in {"": ".card", "#ward/strict/task0": "article:target .tiles b"}.items():
            start = time.perf_counter()
            page.goto(file.as_uri() + view)
            page.wait_for_selector(ready)
            metrics = {each["name"]: each["value"] for each in session.send("Performance.getMetrics")["metrics"]}
            wall, work = time.perf_counter() - start, metrics["TaskDuration"]
            print(f"{view or 'overview'}: {wall:.2f} s; {work:.2f} s of processor time so far")
