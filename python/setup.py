"""The package alone, for a Hamlet that is already installed. It always brings the extras."""

from runpy import run_path

from setuptools import setup

extras = run_path("extras.py")["extras"]()
setup(install_requires=extras["xarray"], extras_require=extras)
