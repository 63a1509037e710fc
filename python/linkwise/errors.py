"""What can go wrong. Each message names the cause and the remedy."""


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


def _from_native(name: str, message: str) -> LinkwiseError:
    kind: type[LinkwiseError] = globals()[name]
    return kind(message)
