import re

from bench.harness.offline import CHECKOUT, PROJECT


def test_a_bundle_holds_all_that_the_readme_links_to():
    """Its own `run_all.sh test` follows those links."""
    assert set(re.findall(r"\]\((?!http|#)([^)/]+)", (CHECKOUT / "README.md").read_text())) <= set(PROJECT)
