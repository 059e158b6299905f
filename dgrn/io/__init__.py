"""Files in and out."""

from dgrn.io.lists import read_names
from dgrn.io.load import read_matrix
from dgrn.io.time_courses import load_time_courses
from dgrn.io.two_conditions import load_conditions

__all__ = ["load_conditions", "load_time_courses", "read_matrix", "read_names"]
