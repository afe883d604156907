"""The client and the shared models load none of the service's libraries."""

import subprocess
import sys

SERVER_LIBRARIES = {"dask", "distributed", "fastapi", "numba", "sqlalchemy", "starlette"}


def test_the_client_and_every_shared_model_load_no_server():
    script = """
import importlib, pkgutil, sys
import cutset.api, cutset.client
for module in pkgutil.iter_modules(cutset.api.__path__):
    importlib.import_module(f"cutset.api.{module.name}")
print(*sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not set(done.stdout.split()) & SERVER_LIBRARIES
