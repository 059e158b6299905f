"""Files in and out."""

from dgrn.io.lists import read_names
from dgrn.io.load import read_matrix

__all__ = ["read_matrix", "read_names"]
