"""What can go wrong. Each message names the cause and the remedy."""

import re


class LinkwiseError(Exception):
    """Any failure of linkwise."""


class DataError(LinkwiseError, ValueError):
    """A file or a table does not hold what it should."""


class FileError(LinkwiseError, OSError):
    """A file cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file of data, or the folder to write in, does not exist."""


class UnknownNameError(LinkwiseError, LookupError):
    """No entity, relation or type has this id or name."""


class AmbiguousNameError(LinkwiseError, LookupError):
    """Several entities, relations or types have this name."""


class ModelFileError(LinkwiseError):
    """A model file or a checkpoint is missing, damaged or of a later release."""


class SettingsError(LinkwiseError, ValueError):
    """An argument is unknown, is out of range, or does not go with the others."""


class UnsuitableError(LinkwiseError):
    """The model or the data cannot do what was asked."""


class NotFiniteError(LinkwiseError, ArithmeticError):
    """A score or a loss is NaN or infinite."""


class OutOfMemoryError(LinkwiseError, MemoryError):
    """A job would take more memory than it may, and was not begun."""


class GpuError(LinkwiseError):
    """There is no GPU, or it could not do the job."""


class DownloadError(LinkwiseError):
    """A download failed."""


class WorkerError(LinkwiseError):
    """Ray could not get a task done, even by restarting its worker."""


class InternalError(LinkwiseError, RuntimeError):
    """A bug in linkwise. The interpreter, and the graphs and models in it, are unharmed."""


_RENAMED = {"from": "from_", "max-memory": "set_max_memory"}
_QUOTED_OR_FLAG = re.compile(r"""\B"[^"]*"|\B'[^']*'|(?<![\w/-])--([a-z][a-z-]*)""")


def _in_python_words(message: str) -> str:
    """Turns `--max-time` into `max_time`, and leaves the user's own quoted text alone."""

    def replace(found: re.Match[str]) -> str:
        return found[0] if found[1] is None else f"`{_RENAMED.get(found[1], found[1]).replace('-', '_')}`"

    return _QUOTED_OR_FLAG.sub(replace, message)


def _from_native(name: str, message: str) -> LinkwiseError:
    kind: type[LinkwiseError] = globals()[name]
    return kind(_in_python_words(message))
