"""The dependencies, which depend on the NumPy that is already there.

GDAL's bindings are needed too. They must be those of the GDAL that Hamlet was built for, so they
come from where it does (python3-gdal, or conda's gdal) and not from pip.
"""

import subprocess
import sys

from setuptools import setup

# Those bindings fail under NumPy 2 if they were built for NumPy 1, and pip would upgrade it to suit
# the newest xarray. -E looks past the environment in which pip isolates this build.
PROBE = "from importlib.metadata import version; print(version('numpy'))"
found = subprocess.run([sys.executable, "-E", "-c", PROBE], capture_output=True, text=True).stdout
numpy = "numpy<2" if found.startswith("1.") else "numpy"

setup(install_requires=["dask[array,distributed]>=2022.12", numpy, "xarray>=2023.1"])
