"""A Ray for tests and benchmarks, which listens on loopback and opens no other connection."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # On Linux too, this makes Ray take loopback for its address, and not probe for a route to the internet.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


@contextmanager
def local_ray(cpus: int) -> Iterator[str]:
    """Gives its address. Ray must not have been imported yet, since it reads the environment then."""
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, PRIVATE, HOME=home):
        # Without this file Ray asks cloud metadata addresses where it runs, even with usage reporting off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        import ray

        assert not ray._private.ray_constants.ENABLE_RAY_CLUSTER, "ray was imported too early"
        no_accelerators = {"num_gpus": 0, "resources": {"TPU": 0}}
        ray.init("local", num_cpus=cpus, include_dashboard=False, object_store_memory=2**29, **no_accelerators)
        try:
            yield ray.get_runtime_context().gcs_address
        finally:
            ray.shutdown()
