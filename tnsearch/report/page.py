"""One HTML page that needs no other file, no script and no connection."""

from base64 import b64encode
from typing import Any

from tnsearch.data.source import Source
from tnsearch.io.disk import printable
from tnsearch.report.canvas import Plot
from tnsearch.report.curves import plot_convergence, plot_front, plot_progress
from tnsearch.report.diagram import plot_network
from tnsearch.report.maps import plot_information, plot_pictures
from tnsearch.report.slices import plot_slices
from tnsearch.result.describe import as_html, headline, template
from tnsearch.result.result import Result

_PICTURE_TYPES = ("bool", "uint8", "uint16")  # an image file of another type holds a field
_LEAST_LENGTH = 4  # slices through shorter axes, such as those of qubits, show nothing


def page(result: Result, x: Any = None) -> str:
    """Return the report on a result as HTML.

    Args:
        x: The searched array or its file, which adds the original and the residual.

    Raises:
        InputError: If that array has another shape than the result.
    """
    source = result.source or Source()
    plots = {"network": _url(plot_network(result)), "front": _url(plot_front(result))}
    if result.history:
        plots["progress"] = _url(plot_progress(result))
    if result.generations:
        plots["convergence"] = _url(plot_convergence(result))
    if result.mutual_information is not None and len(result.seriation or ()) > 1:
        plots["information"] = _url(plot_information(result))
    if source.image and source.dtype in _PICTURE_TYPES:
        plots["pictures"] = _url(plot_pictures(result, x))
    elif max(result.shape) >= _LEAST_LENGTH:
        plots["slices"] = _url(plot_slices(result, x))
    name = ": ".join(printable(text) for text in (source.name, source.key) if text)
    return template("tnsearch.report", "page.html").render(
        title=name or headline(result), result=result, summary=as_html(result), plots=plots
    )


def _url(plot: Plot) -> str:
    return "data:image/svg+xml;base64," + b64encode(plot.encoded("svg")).decode()
