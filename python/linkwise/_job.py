"""One call into the native module: its options go in, and its notes and progress come out."""

from __future__ import annotations

import json
import logging
import os
import sys
import warnings
from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeVar

from . import _native
from .errors import SettingsError

if TYPE_CHECKING:
    from tqdm import tqdm

logger = logging.getLogger("linkwise")
AnyJob = TypeVar("AnyJob", bound="Job")

# Seconds before a job shows any progress, and between two lines of it in a log.
DELAY = 0.5
LOG_EVERY = 30


def _plain(value: object) -> object:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, timedelta):
        return f"{round(value.total_seconds() * 1000)}ms"
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return list(value)
    raise TypeError


def encode(options: dict[str, Any]) -> dict[str, Any]:
    """The options that are given, as plain data."""
    plain = {}
    for name, value in options.items():
        try:
            # Most options are plain already, and a quick query should not pay for converting them.
            if type(value) in (bool, int, str):
                plain[name] = value
            elif value is not None:
                plain[name] = json.loads(json.dumps(value, default=_plain, allow_nan=False))
        except (TypeError, ValueError):
            raise SettingsError(f"{name}: {value!r} is not a finite number, a text or a list of them") from None
    return plain


def check_workers(workers: object) -> None:
    if workers is not None and not hasattr(workers, "_start"):
        raise SettingsError(f"workers must be a linkwise.ray.Workers, not {workers!r}; on one machine, give threads")


def set_max_memory(size: str | int | None) -> None:
    """Sets the most memory that this whole process should hold, such as "4GiB". By default, most of what is free."""
    _native.set_max_memory(None if size is None else str(size))


def progress_bar(**style: Any) -> tqdm[Any]:
    """A widget in a notebook that has them, a redrawn line in other notebooks and in terminals, and rare in a log."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from tqdm.auto import tqdm
    is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    pace: dict[str, Any] = {"delay": DELAY} if is_watched else {"delay": LOG_EVERY, "mininterval": LOG_EVERY}
    return tqdm(miniters=0, dynamic_ncols=is_watched, **pace, **style)


class Job:
    """The native module calls these methods on the thread that made the job."""

    def __init__(self, progress: bool = False, **options: Any) -> None:
        self.options = json.dumps(encode(options))
        self.shows_progress = progress and sys.stderr is not None
        self.bar: tqdm[Any] | None = None

    def __enter__(self: AnyJob) -> AnyJob:
        return self

    def __exit__(self, *_: object) -> None:
        self.close_bar()

    def close_bar(self) -> None:
        if self.bar is not None:
            self.bar.close()
        self.bar = None

    def note(self, remark: str) -> None:
        if self.bar is not None:
            self.bar.clear()
        logger.warning("%s", remark)

    def count(self, done: int, total: int) -> None:
        """A job may have several stages, each counted from zero."""
        if not self.shows_progress:
            return
        # A stage's first reports may have been passed over.
        if done == 0 or self.bar is not None and (done < self.bar.n or (total or None) != self.bar.total):
            self.close_bar()
        if self.bar is None:
            self.bar = progress_bar(total=total or None, leave=False, unit="", unit_scale=total > 10_000)
        self.bar.update(done - self.bar.n)


class QuietJob(Job):
    """A share of a job whose notes have been told already."""

    def note(self, remark: str) -> None:
        pass
