"""The version of Cutset. Only workers and cached files of the service's own version are used."""

from importlib.metadata import version

VERSION = version("cutset")
