"""Take the README's picture of the explorer: the reasons for the best answer to one query.

PYTHONPATH=benchmarks python scripts/screenshot.py MODEL DATA --entity NAME

Any further options, such as --relations, go to `linkwise serve`.
"""

import argparse
import tempfile
from pathlib import Path

from served import browsing, serving


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--entity", required=True, help="the entity whose likeliest missing fact is shown")
    parser.add_argument("--program", default="target/release/linkwise")
    parser.add_argument("-o", "--output", default="docs/explorer.png")
    given, others = parser.parse_known_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        serving(given.program, given.model, given.data, "--edits", Path(scratch) / "edits.jsonl", *others) as server,
        browsing() as browser,
    ):
        page = browser.new_page(viewport={"width": 1360, "height": 860}, color_scheme="light")
        page.goto(server.url)
        page.get_by_role("combobox", name="Search").fill(given.entity)
        page.get_by_role("option").first.click()
        page.get_by_role("link", name="Why?").first.click()
        page.get_by_role("heading", name="Reasons").wait_for()
        page.mouse.move(0, 0)
        page.screenshot(path=given.output)


if __name__ == "__main__":
    main()
