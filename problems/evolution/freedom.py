"""What a search loses by being left free: of a goal, of a topology, or to split axes."""

from problems.evolution import inputs
from problems.evolution.trace import size_at, trace
from problems.table import Row, Setup, Table

SECONDS = 3, 10
FIXED = "tt", "ring", "tucker"
FRONT_ERRORS = 2.0, 1.4, 1.0
"""The errors at which a front is read, as multiples of the input's own."""
PYTENS = {
    "light field": (5_460, 4),
    "ERA u": (12_315, 6),
    "CT head": (42_506, 1),
    "vorticity": (115_974, 1),
    "Hangzhou": (8_900, 1),
}
"""The parameters and seconds of pytens' hierarchical search, measured on this kind of machine."""


def _topologies(setup: Setup, name: str) -> Row:
    x, tol = inputs.load(setup, name)
    searches = {topology: (topology, None) for topology in ("auto", *FIXED)}
    seconds = 0.05 if setup.quick else SECONDS[-1]
    return {
        label: trace(x, seconds, tol=tol, topology=topology, tensorize=how)
        for label, (topology, how) in (searches | {"split": ("auto", "auto")}).items()
    }


def _losses(cells: list[Row]) -> list[Row]:
    def over(cell: Row, ours: str, others: tuple[str, ...]) -> str:
        ratios = [
            size_at(cell[ours], s) / min(size_at(cell[o], s) for o in others) for s in SECONDS
        ]
        return ", ".join(f"{ratio:.2f}" for ratio in ratios)

    def against_pytens(cell: Row) -> str:
        if cell["name"] not in PYTENS:
            return ""
        params, seconds = PYTENS[cell["name"]]
        ours = max(seconds, cell["split"]["steps"][0][0])
        return f"{size_at(cell['split'], ours):,} in {ours:.2g} s; {params:,} in {seconds} s"

    return [
        {
            "Tensor": cell["name"],
            "`auto` / best fixed": over(cell, "auto", FIXED),
            "Split / whole axes": over(cell, "split", ("auto",)),
            "Split; pytens": against_pytens(cell),
        }
        for cell in cells
    ]


def _fronts(setup: Setup, name: str) -> Row:
    x, tol = inputs.load(setup, name)
    errors, short = (
        [tol * factor for factor in FRONT_ERRORS],
        {"max_fits": 6} if setup.quick else {},
    )
    front = trace(x, None, **short)["front"]
    return {
        "errors": errors,
        "free": [min(size for size, error in front if error <= tol) for tol in errors],
        "aimed": [size_at(trace(x, None, tol=tol, **short)) for tol in errors],
    }


def _gaps(cells: list[Row]) -> list[Row]:
    return [
        {"Input": cell["name"], "Errors": ", ".join(f"{error:.2g}" for error in cell["errors"])}
        | {
            "No goal / aimed": ", ".join(
                f"{a / b:.2f}" for a, b in zip(cell["free"], cell["aimed"], strict=True)
            )
        }
        for cell in cells
    ]


TABLES = {
    "freedom": Table(
        "a free graph and free axes against fixed ones, at equal time",
        lambda setup: [{"name": name} for name in (["a"] if setup.quick else PYTENS)],
        _topologies,
        _losses,
        needs=inputs.NEEDS,
    ),
    "front": Table(
        "the front of a search with no goal against searches aimed at three errors",
        lambda setup: [
            {"name": name}
            for name in inputs.photos(setup, False)[:2] + inputs.tensors(setup, False)[:2]
        ],
        _fronts,
        _gaps,
        needs=inputs.NEEDS,
    ),
}
