"""Opens a page in headless Chromium and runs a script on it."""

import html
import json
import os
import re
import subprocess

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--allow-file-access-from-files", "--enable-logging=stderr"),
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]


def run_on(page, script, chromium, folder):
    """What `script`, the body of an async function of `page` (the document), returns.

    The page must ask for nothing and log nothing: a request that its policy blocks is logged.
    """
    driver = folder / "driver.html"
    driver.write_text(
        f'<pre id="out"></pre><iframe src="{page.as_uri()}" width="1200" height="800"></iframe><script>'
        f"onload = async () => {{ const result = await (async (page) => {{ {script} }})(frames[0].document);"
        "out.textContent = JSON.stringify([result, frames[0].performance.getEntriesByType('resource')]); };</script>"
    )
    options = [f"--user-data-dir={folder / 'profile'}", "--virtual-time-budget=600000", "--dump-dom"]
    done = subprocess.run([chromium, *FLAGS, *options, driver.as_uri()], capture_output=True, text=True, timeout=120)
    assert [line for line in done.stderr.splitlines() if ":CONSOLE" in line] == []
    result, requests = json.loads(html.unescape(re.search('<pre id="out">(.*?)</pre>', done.stdout, re.S)[1]))
    assert requests == []
    return result
