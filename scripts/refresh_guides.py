"""Run the commands of a guide as they are written, and rewrite the output that it shows under each.

    python scripts/refresh_guides.py                              # every guide
    python scripts/refresh_guides.py docs/guides/recommend.md --linkwise target/release/linkwise

It runs the lines that start with `$ ` in `console` blocks, in order, in one empty folder. An output that starts with a
line `…` leaves out standard error, and one that ends with such a line keeps its present length. `sh` blocks show no
output, so they are not run: they are for commands that take long or never end.

If LINKWISE_REFERENCE is set, public data is copied from that folder, and nothing is downloaded.
"""

import argparse
import csv
import gzip
import os
import re
import shlex
import subprocess
import zipfile
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
GUIDES = sorted(ROOT.glob("docs/guides/*.md"))
BLOCK = re.compile(r"^```(?P<language>console|sh)\n(?P<text>.*?)^```", re.MULTILINE | re.DOTALL)
CUT = "…"


@dataclass(frozen=True)
class Step:
    command: str
    shown: list[str]


def steps_of(block: re.Match[str]) -> list[Step]:
    """The commands of a block, each with the output that is shown under it."""
    lines = block["text"].splitlines()
    if block["language"] == "sh":
        return [Step(line, []) for line in lines if line]
    steps: list[Step] = []
    for line in lines:
        if line.startswith("$ "):
            steps.append(Step(line.removeprefix("$ "), []))
        else:
            steps[-1].shown.append(line)
    return steps


def read_copy(path: Path) -> bytes:
    """A file of the reference data, which may be kept compressed."""
    return path.read_bytes() if path.exists() else gzip.decompress(Path(f"{path}.gz").read_bytes())


def copy_public_file(name: str, reference: Path, folder: Path) -> None:
    """Stands in for `curl -O`."""
    if name == "ml-latest-small.zip":
        with zipfile.ZipFile(folder / name, "w") as archive:
            for file in ("ratings.csv", "movies.csv"):
                archive.writestr(f"ml-latest-small/{file}", read_copy(reference / "inputs/movielens" / file))
    else:
        copies = {"edges-5k.sif.gz": "data/hetionet/edges.sif.gz", "nodes.tsv": "data/hetionet/nodes.tsv"}
        (folder / name).write_bytes(read_copy(reference / copies[name]))


def fill_cache(name: str, reference: Path, cache: Path) -> None:
    """Puts the files of a download in the cache, where `linkwise download` finds them and checks their checksums."""
    with (reference / "data/downloads.tsv").open(encoding="utf-8") as table:
        files = [row["file"] for row in csv.DictReader(table, delimiter="\t") if row["name"] == name]
    for file in files:
        if file.endswith(".pth"):
            (cache / file).write_bytes(read_copy(reference / "checkpoints" / file))
        else:
            (cache / name).mkdir(exist_ok=True)
            (cache / name / file).write_bytes(read_copy(reference / "data" / name / file))


class Terminal:
    """A shell in an empty folder, with `linkwise` on its path and a cache of its own."""

    def __init__(self, scratch: Path, linkwise: Path, reference: Path | None) -> None:
        self.reference = reference
        self.folder = scratch / "work"
        self.cache = scratch / "cache"
        programs = scratch / "bin"
        for folder in (self.folder, self.cache, programs):
            folder.mkdir()
        (programs / "linkwise").symlink_to(linkwise.resolve(strict=True))
        self.environment = os.environ | {
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "LINKWISE_CACHE": str(self.cache),
        }
        if reference is not None:
            # If a copy is missing or wrong, `download` stops at this proxy's form, before it opens a connection.
            self.environment |= {"https_proxy": "not a proxy"}

    def run(self, command: str, *, with_errors: bool = True) -> list[str]:
        """The lines that the command prints. It must succeed."""
        if self.reference is not None:
            if command.startswith("curl "):
                copy_public_file(shlex.split(command)[-1].rpartition("/")[2], self.reference, self.folder)
                return []
            for name in re.findall(r"linkwise download ([\w-]+)", command):
                fill_cache(name, self.reference, self.cache)
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if with_errors else subprocess.PIPE,
            encoding="utf-8",
            check=False,
        )
        if result.returncode != 0:
            raise RuntimeError(f"status {result.returncode} from: {command}\n{result.stdout}{result.stderr or ''}")
        return [line.rstrip() for line in result.stdout.replace(str(self.cache), "~/.cache/linkwise").splitlines()]

    def show(self, step: Step) -> list[str]:
        """What the command prints, cut as the guide cuts it."""
        is_quiet = step.shown[:1] == [CUT]
        lines = [CUT] * is_quiet + self.run(step.command, with_errors=not is_quiet)
        is_short = len(step.shown) > 1 and step.shown[-1] == CUT
        return [*lines[: len(step.shown) - 1], CUT] if is_short else lines


def refresh(guide: Path, terminal: Terminal) -> None:
    def rewrite(block: re.Match[str]) -> str:
        if block["language"] == "sh":
            return block[0]
        lines = ["```console"]
        for step in steps_of(block):
            print(f"{guide.name}: {step.command}", flush=True)
            lines += [f"$ {step.command}", *terminal.show(step)]
        return "\n".join([*lines, "```"])

    guide.write_text(BLOCK.sub(rewrite, guide.read_text("utf-8")), "utf-8")


def reference_folder() -> Path | None:
    name = os.environ.get("LINKWISE_REFERENCE")
    return Path(name).resolve() if name else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("guides", nargs="*", type=Path, default=GUIDES, metavar="GUIDE")
    parser.add_argument("--linkwise", type=Path, default=ROOT / "target/release/linkwise", help="the program to run")
    args = parser.parse_args()
    for guide in args.guides:
        with TemporaryDirectory() as scratch:
            refresh(guide, Terminal(Path(scratch), args.linkwise, reference_folder()))


if __name__ == "__main__":
    main()
