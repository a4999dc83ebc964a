"""Prints the index that this Python's pip uses by default, and the host of that index's files."""

import glob
import os
import sys

# pip may be only in the wheel from which environments get it.
bundled = os.path.join(os.path.dirname(os.__file__), "ensurepip", "_bundled")
for folder in (bundled, "/usr/share/python-wheels"):
    sys.path += glob.glob(os.path.join(folder, "pip-*.whl"))

from pip._internal.models.index import PyPI

print(PyPI.simple_url)
print("https://" + PyPI.file_storage_domain)
