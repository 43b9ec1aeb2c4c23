"""Drives Chromium through tests/tools/browser.cjs. Tests get it by the `browser` fixture."""

import contextlib
import json
import os
import re
import subprocess
from pathlib import Path

from support import BUILD, ROOT, finish, need, need_file, start


def document_of(page):
    """The JSON that a page draws."""
    return json.loads(re.search('id="document">([^<]*)</script>', page.read_text())[1])


class Browser:
    def __init__(self, process):
        self.process = process

    def do(self, code, value=None):
        """Runs Playwright's code. An error, a dialog or a request of the page fails the test."""
        print(json.dumps([code, value]), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        assert answer["problems"] == []
        return answer["result"]

    def open(self, path, **options):
        self.do("await open(...value)", [str(Path(path).resolve()), options])

    def evaluate(self, expression):
        return self.do("return page.evaluate(value)", expression)

    def texts(self, selector):
        return self.do("return page.locator(value).allTextContents()", selector)

    def rows(self, section):
        """The rows that a section's tables show, each by the titles of its columns."""
        return self.evaluate(
            f"""[...document.querySelectorAll("#{section} tbody tr")].map((row) =>
                Object.fromEntries([...row.cells].map((cell, at) =>
                    [row.closest("table").rows[0].cells[at].textContent, cell.textContent])))"""
        )

    def focus(self, selector):
        self.do("await page.locator(value).first().focus()", selector)

    def press(self, *keys):
        self.do("for (const key of value) await page.keyboard.press(key)", keys)

    def activate(self, selector):
        self.focus(selector)
        self.press("Enter")

    def fill(self, selector, text):
        self.do("await page.locator(value[0]).first().fill(value[1])", [selector, text])


@contextlib.contextmanager
def chromium():
    modules = need_file(BUILD / "node/node_modules/playwright-core").parent
    process = start(
        [need("node"), ROOT / "tests/tools/browser.cjs", need("chromium")],
        stdin=subprocess.PIPE,
        stderr=None,
        env={**os.environ, "NODE_PATH": str(modules)},
    )
    yield Browser(process)
    assert finish(process).returncode == 0
