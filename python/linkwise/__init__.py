"""Link prediction on knowledge graphs without a vector per entity.

A `Graph` holds triples and their splits. `train` or `load` gives a `Model`, which predicts, scores, explains and
evaluates on a graph. Arguments are named as the flags of the `linkwise` command are.
"""

from . import _native, bridges, classify, errors
from ._answers import Embeddings, Explanation, Findings
from ._evaluation import Evaluation, Queries, evaluate_scores
from ._graph import Graph, Inspection, Tokens, families, paths, split, tokenize
from ._job import set_max_memory
from ._model import Model, download, load
from ._session import Session
from ._table import Table
from ._training import Progress, train
from .errors import LinkwiseError

__version__ = _native.VERSION

__all__ = [
    "Embeddings",
    "Evaluation",
    "Explanation",
    "Findings",
    "Graph",
    "Inspection",
    "LinkwiseError",
    "Model",
    "Progress",
    "Queries",
    "Session",
    "Table",
    "Tokens",
    "bridges",
    "classify",
    "download",
    "errors",
    "evaluate_scores",
    "families",
    "load",
    "paths",
    "set_max_memory",
    "split",
    "tokenize",
    "train",
]
