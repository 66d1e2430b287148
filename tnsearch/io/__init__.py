"""Files, and the objects of other libraries, in and out."""

from tnsearch.data.structures import make_structure
from tnsearch.data.tensorize import layout
from tnsearch.io.files import read, write

__all__ = ["layout", "make_structure", "read", "write"]
