"""Files in and out."""

from dgrn.io.lists import read_names
from dgrn.io.load import load_conditions, load_time_courses, read_matrix

__all__ = ["load_conditions", "load_time_courses", "read_matrix", "read_names"]
