"""Published methods that tnsearch is compared with, behind one signature."""

from problems.methods.alsar import tr_alsar
from problems.methods.found import Found, Method
from problems.methods.genetic import plain_ga, tnga
from problems.methods.ring_svd import tr_lm, tr_svd

__all__ = ["METHODS", "Found", "Method"]

METHODS: dict[str, Method] = {
    "tr-svd": tr_svd,
    "tr-lm": tr_lm,
    "tr-alsar": tr_alsar,
    "tnga": tnga,
    "plain-ga": plain_ga,
}
