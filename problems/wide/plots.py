"""Plots and the page, drawn to SVG, beside matplotlib with the same data and no styling."""

from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from typing import Any

import numpy as np

import tnsearch
from problems.wide.inputs import Inputs
from problems.wide.race import Race


def plots(given: Inputs) -> Iterator[Race]:
    import networkx as nx
    from matplotlib.figure import Figure

    from tnsearch import report

    def drawn(plot: Callable[..., Figure], *arguments: Any) -> BytesIO:
        plot(*arguments).savefig(file := BytesIO(), format="svg")
        return file

    def plain(method: str, *panels: Any) -> Figure:
        figure = Figure()
        for axes, data in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
        ):
            getattr(axes, method)(data)
        return figure

    def diagram() -> Figure:
        figure = Figure()
        nx.draw_kamada_kawai(nx.Graph(result.structure.edges), ax=figure.gca(), with_labels=True)
        return figure

    result, x = given.picture, tnsearch.read(given.photo)
    errors, pixels = [point.error for point in result.front], x.array.astype(np.uint8)
    sides: list[tuple[Any, ...]] = [
        (report.plot_network, (), diagram),
        (report.plot_front, (), partial(plain, "loglog", errors)),
        (report.plot_progress, (), partial(plain, "semilogy", errors, errors)),
        (report.plot_convergence, (), partial(plain, "semilogy", errors, errors)),
        (report.plot_information, (), partial(plain, "imshow", *[result.mutual_information] * 2)),
        (report.plot_pictures, (x,), partial(plain, "imshow", pixels, pixels, pixels[..., 0])),
    ]
    for plot, more, peer in sides:
        ours = partial(drawn, plot, result, *more)
        yield Race(f"`{plot.__name__}`", ours, "matplotlib", partial(drawn, peer))
    yield Race(
        "`page`",
        partial(report.page, result, x),
        "those six plots",
        lambda: [drawn(peer) for *_, peer in sides],
    )
