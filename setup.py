"""For tools that expect a setup script. The metadata is in pyproject.toml."""

from setuptools import setup

setup()
