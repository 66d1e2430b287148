"""The commands for tables of samples: `seriate`, and `born` with `fit`, `score` and `sample`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import tnsearch
from tnsearch.cli import arguments as a
from tnsearch.cli import files, output
from tnsearch.errors import InputError

if TYPE_CHECKING:
    from tnsearch.seriation.table import Table

born = typer.Typer(help="Fit a Born machine to a table of samples, score rows, or draw samples.")

_TABLES = (".csv", ".tsv")

Samples = Annotated[
    Path, typer.Argument(metavar="TABLE", help="A CSV, TSV or array file with a row per sample.")
]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from born fit.")]
Seed = Annotated[int, typer.Option(help="Fixes the random choices.", metavar="N")]


def seriate(
    path: Samples,
    topology: Annotated[
        str, typer.Option(help="path, ring, grid, grid:3x4, or edges as in 0-1,1-2.")
    ] = "path",
    similarity: Annotated[
        bool, a.option("The table is a similarity matrix.", " ", a.INPUT, "--similarity")
    ] = False,
    refine: Annotated[bool, typer.Option(help="Improve the order by local search.")] = True,
    denoise: Annotated[bool, typer.Option(help="Discount information due to chance.")] = True,
    normalized: Annotated[bool, typer.Option(help="Use the normalized Laplacian.")] = False,
    bins: Annotated[int, typer.Option(help="For each continuous column.", metavar="N")] = 4,
    resamples: Annotated[int, typer.Option(help="For the verdict.", metavar="N")] = 20,
    seed: Seed = 0,
    header: a.Header = None,
    key: a.Key = None,
    out: Annotated[Path | None, a.out("Write the samples in the new order, as CSV or TSV.")] = None,
    force: a.Force = False,
    as_json: a.Json = False,
) -> int:
    """Order a table's columns so that those which share information sit close together."""
    from tnsearch.io.samples import write_samples

    if out and similarity:
        raise InputError("--out writes samples, so it does not go with --similarity")
    if out:
        files.check_output(out, force, path.name, endings=_TABLES)
    table = tnsearch.read_samples(path, header, key)
    result = tnsearch.seriate(
        None if similarity else table,
        similarity=table if similarity else None,
        topology=a.graph(topology),
        refine=refine,
        denoise=denoise,
        normalized=normalized,
        bins=bins,
        resamples=resamples,
        seed=seed,
    )
    if out:
        write_samples(out, table.select(result.order))
        output.say(f"Saved {out}")
    print(json.dumps(result.summary()) if as_json else result)
    return output.DONE


@born.command()
def fit(
    path: Samples,
    out: Annotated[Path, a.out("The model, as a .npz file.")],
    max_rank: Annotated[int, typer.Option(help="The largest bond dimension.", metavar="N")] = 8,
    order: Annotated[
        str, typer.Option(help="seriate, given, or the column on each core, as in 2,0,1.")
    ] = "seriate",
    validation: Annotated[
        Path | None, a.option("Keep the sweep that scores best on this table.", "TABLE", a.INPUT)
    ] = None,
    max_sweeps: Annotated[int, typer.Option(help="Each goes there and back.", metavar="N")] = 20,
    bins: Annotated[int | None, a.option("For each continuous column.", "N")] = None,
    seed: Seed = 0,
    header: a.Header = None,
    key: a.Key = None,
    force: a.Force = False,
    as_json: a.Json = False,
) -> int:
    """Fit a model by maximum likelihood, and save it."""
    files.check_output(out, force, path.name, (validation or path).name, endings=(".npz",))
    if not out.parent.is_dir():
        raise InputError(f"there is no folder {out.parent}")
    table = tnsearch.read_samples(path, header, key)
    held = validation and tnsearch.read_samples(validation, header, key)
    columns = a.numbers("order", order) if order[:1].isdigit() else order
    model = tnsearch.BornMachine(max_rank, columns, max_sweeps, bins=bins, seed=seed)
    model.fit(table, validation=held).save(out)
    output.say(f"Saved {out}")
    fields: dict[str, Any] = {"order": model.order_.tolist(), "ranks": model.ranks_}
    fields |= _scores(model, table) | {"sweeps": len(model.history_) - 1}
    return _show(fields | ({"validation": model.score(held)} if held else {}), as_json)


@born.command()
def score(
    model: Model,
    path: Samples,
    each: Annotated[bool, a.option("Print every row's log-probability.", " ", None, "--each")] = (
        False
    ),
    header: a.Header = None,
    key: a.Key = None,
    as_json: a.Json = False,
) -> int:
    """Print the rows' mean log-likelihood, and the KL divergence from their frequencies."""
    machine, table = tnsearch.BornMachine.load(model), tnsearch.read_samples(path, header, key)
    if not each:
        return _show(_scores(machine, table), as_json)
    scores = machine.score_samples(table).tolist()
    print(json.dumps({"scores": scores}) if as_json else "\n".join(map(str, scores)))
    return output.DONE


@born.command()
def sample(
    model: Model,
    out: Annotated[Path, a.out("A CSV or TSV file.")],
    count: Annotated[int, typer.Option(help="How many samples.", metavar="N")] = 1000,
    seed: Seed = 0,
    force: a.Force = False,
) -> int:
    """Draw exact samples, with the columns as they were in training."""
    from tnsearch.io.samples import write_samples
    from tnsearch.seriation.table import Table

    files.check_output(out, force, endings=_TABLES)
    machine = tnsearch.BornMachine.load(model)
    write_samples(out, Table(machine.sample(count, seed), machine.names_))
    output.say(f"Saved {out} ({count:,} samples)")
    return output.DONE


def _scores(model: "tnsearch.BornMachine", table: "Table") -> dict[str, Any]:
    divergence = model.kl_divergence(table)  # first, since it refuses rows that `score` leaves out
    return {"log_likelihood": model.score(table), "kl_divergence": divergence}


def _show(fields: dict[str, Any], as_json: bool) -> int:
    lines = (
        f"{name:16}{value:.6g}" if isinstance(value, float) else f"{name:16}{value}"
        for name, value in fields.items()
    )
    print(json.dumps(fields) if as_json else "\n".join(lines))
    return output.DONE
