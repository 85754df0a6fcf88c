"""One HTML page on a result, which loads nothing from elsewhere. All text passes through `escape`."""

import base64
import io
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray

from . import _core
from ._feedback import progress_bar
from ._plots import Figure, moment_text, plot_agreement, unit_of_time

if TYPE_CHECKING:
    from .result import Result

MOST_SPECIES = 12
FEWEST_SAMPLES = 20
HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="generator" content="sim">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #222; max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
h1, p, td:first-child { overflow-wrap: anywhere }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccc }
figure { margin: 1.5rem 0; break-inside: avoid }
img { width: 100% }
figcaption { color: #555; font-size: 0.9rem }
table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums }
th, td { padding: 0.25rem 0.75rem; border-bottom: 1px solid #ddd; text-align: right }
th:first-child, td:first-child { text-align: left }
pre { background: #f5f5f5; padding: 1rem; white-space: pre-wrap; font-size: 0.85rem }
</style>"""


def element(tag: str, text: object) -> str:
    return f"<{tag}>{escape(str(text))}</{tag}>"


def table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    def row(tag: str, cells: Sequence[Any]) -> str:
        return (
            "<tr>"
            + "".join(element(tag, f"{cell:.4g}" if isinstance(cell, float) else cell) for cell in cells)
            + "</tr>"
        )

    return "\n".join(["<table>", row("th", headings), *(row("td", cells) for cells in rows), "</table>"])


def picture(figure: Figure, caption: str) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=150, bbox_inches="tight")
    source = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    return f'<figure><img src="{source}" alt="{escape(caption)}">{element("figcaption", caption)}</figure>'


def seconds_of(time: xarray.DataArray) -> Any:
    since = time.values - time.values[0]
    return since.astype("m8[us]") / np.timedelta64(1, "s") if time.dtype.kind in "MO" else since


def duration_text(seconds: float) -> str:
    length, name = unit_of_time(seconds)
    return f"{seconds / length:.3g} {name}"


def seconds_above(values: Any, seconds: Any, threshold: float) -> float:
    """The values are linear between the samples."""
    higher, lower = np.maximum(values[1:], values[:-1]), np.minimum(values[1:], values[:-1])
    shares = np.divide(higher - threshold, higher - lower, out=(lower > threshold) * 1.0, where=higher > lower)
    return float(np.nansum(np.clip(shares, 0, 1) * np.diff(seconds)))


def maps(result: "Result", species: str) -> Iterator[str]:
    for key, values in result.fields.data_vars.items():
        name = str(key)
        owner = max(
            (each for each in result.species if name == each or name.startswith(each + "_")), key=len, default=""
        )
        if owner != species or "member" in values.dims:
            continue
        meaning = values.attrs["long_name"]
        if values.size == 1:
            yield element("p", f"The {meaning} is {float(values.squeeze()):.4g} {values.attrs['units']}.")
        else:
            since = f", from t = {duration_text(values.attrs['from'])} on" if "from" in values.attrs else ""
            yield picture(result.plot(name), f"{meaning}{since}")


def after_the_spin_up(result: "Result", time: xarray.DataArray) -> tuple[Any, str]:
    """Returns which samples the statistics cover, and that in words."""
    start = max((each.attrs.get("from", -np.inf) for each in result.fields.data_vars.values()), default=-np.inf)
    t = seconds_of(time) if time.dtype.kind in "MO" else time.values
    return t >= start, f"from t = {duration_text(start)} on" if start > -np.inf else "of the whole run"


def too_few(series: xarray.DataArray | xarray.Dataset) -> str:
    """A table from a few samples would miss a plume that passes between them."""
    count = int(series.sizes["time"])
    hint = "set output.probes_every" + (f" to {seconds_of(series.time)[-1] / 200:g} s or less" if count > 1 else "")
    return element("p", f"There are only {count} samples, too few to find peaks: {hint}.") * (count < FEWEST_SAMPLES)


def at_the_probes(result: "Result", species: str) -> Iterator[str]:
    if species not in result.probes:
        return
    counted, span = after_the_spin_up(result, result.probes.time)
    series, thresholds = result.probes[species].isel(time=counted), result.thresholds(species)
    yield element("h3", "At the probes")
    if refusal := too_few(series):
        yield refusal
        return
    if "member" in series.dims:
        yield picture(result.plot_probes(species), "The mean of the members, and their range.")
        return
    yield picture(result.plot_probes(species), f"The table comes from the {series.sizes['time']} samples {span}.")
    seconds = seconds_of(series.time)
    rows = []
    for name, values in zip(series.probe.values, series.values, strict=True):
        peak = int(np.argmax(np.nan_to_num(values, nan=-np.inf)))
        above = [duration_text(seconds_above(values, seconds, threshold)) for threshold in thresholds]
        rows.append([name, float(values[peak]), moment_text(series.time.values[peak]), *above])
    yield table(["probe", f"peak ({series.attrs['units']})", "at", *(f"above {each:g}" for each in thresholds)], rows)


def beside_the_observations(result: "Result", species: str) -> Iterator[str]:
    observed = result.observations.get(species)
    if observed is None:
        return
    units = observed.measured.attrs["units"]
    yield element("h3", "Beside the observations")
    if "member" not in observed.dims:
        yield picture(plot_agreement(observed), "On the line the two agree. A triangle marks a limit of detection.")
        observed = observed.assign({name: observed[name].expand_dims("member") for name in ("bias", "rmse")})
    rows = zip(range(observed.sizes["member"]), observed.bias.values, observed.rmse.values, strict=True)
    first = int("member" not in result.fields.dims)
    yield table(["member", f"bias ({units})", f"RMSE ({units})"][first:], (row[first:] for row in rows))


def in_the_regions(result: "Result", species: str) -> Iterator[str]:
    if not result.regions:
        return
    counted, span = after_the_spin_up(result, result.regions.time)
    series = result.regions.sel(species=species).isel(time=counted)
    yield element("h3", "In the regions")
    if refusal := too_few(series):
        yield refusal
        return
    most = series.max([each for each in ("time", "member") if each in series.dims], keep_attrs=True)
    areas = {"area_above" + (f"_{n + 1}" if n else ""): each for n, each in enumerate(result.thresholds(species))}
    headings = [
        "region",
        f"mean ({most['units'].item()})",
        f"peak ({most['units'].item()})",
        *(f"area above {each:g} ({most[key].attrs['units']})" for key, each in areas.items()),
    ]
    members = " and in any member" if "member" in result.regions.dims else ""
    yield element(
        "p",
        f"Each figure is the largest at any of the {series.sizes['time']} samples {span}{members}.",
    )
    yield table(headings, zip(most.region.values, *(most[key].values for key in ("mean", "max", *areas)), strict=True))


def budget(result: "Result") -> Iterator[str]:
    last = result.budget.isel(time=-1)
    yield element("h2", "Mass budget")
    if "member" in last.dims:
        last = last.where(result.fields.member_status == 1).mean("member")
        yield element("p", "These are the means of the members that finished.")
    yield element("p", "The mass is what is present at the end. The other terms are totals since the start.")
    terms = [str(term) for term, values in last.data_vars.items() if term in ("mass", "residual") or values.any()]
    terms.sort(key=lambda term: (term == "residual", term.startswith("sources")))
    for first in range(0, len(result.species), 5):
        part = last.isel(species=slice(first, first + 5))
        headings = [f"{name} ({units})" for name, units in zip(part.species.values, part["units"].values, strict=True)]
        yield table(
            ["term", *headings], ([term.replace("sources_", "of which ", 1), *part[term].values] for term in terms)
        )


def error_of_the_grid(result: "Result", is_wanted: bool, options: _core.Options | None) -> Iterator[str]:
    yield element("h2", "Error of the grid")
    try:
        if not is_wanted or "member" in result.fields.dims:
            raise _core.InputError(
                "It was not asked for." if not is_wanted else "A sweep has no single config to refine."
            )
        if options is None:
            if "plugins" in tomllib.loads(result.config).get("run", {}):
                raise _core.InputError("The stored config names plug-ins, which opening a result does not load.")
            options = _core.Options()
            options.config = result.path.with_suffix(".toml")
        options.text = result.config
        with progress_bar(None) as show:
            errors = _core.converge(options, 0.05, show)
    except (_core.InputError, _core.RunError) as cause:
        yield element("p", "The error was not estimated.") + element("pre", cause)
        return
    yield element(
        "p", "The run was repeated on two other grids. This leaves out the errors of the flow and of the other inputs."
    )
    yield table(
        ["species", "result", "estimated error"],
        (
            [each["species"], each["probe"] or each["of"], f"{'roughly ' * each['is_rough']}{each['error']:.1%}"]
            for each in errors
        ),
    )


def page(result: "Result", estimates_error: bool, options: _core.Options | None) -> Iterator[str]:
    fields = result.fields
    title, times = fields.attrs["title"], fields.time.values
    cells = " by ".join(str(size) for axis, size in reversed(list(fields["mask"].sizes.items())) if axis != "member")
    yield from (HEAD, element("title", title), element("h1", title))
    yield element(
        "p", f"From {moment_text(times[0])} to {moment_text(times[-1])}, on {cells} cells, by {fields.attrs['source']}."
    )
    if "member" in fields.dims:
        done = int((fields.member_status == 1).sum())
        yield element(
            "p", f"This is a sweep of {fields.sizes['member']} members, of which {done} finished. The maps cover those."
        )
        yield element("pre", fields.attrs["scenarios"])
    shown = sorted(result.species, key=lambda name: not result.thresholds(name))[:MOST_SPECIES]
    if len(shown) < len(result.species):
        yield element(
            "p",
            f"The figures show {len(shown)} of the {len(result.species)} species. Those with a threshold come first.",
        )
    for species in shown:
        yield element("h2", species)
        for section in (maps, at_the_probes, beside_the_observations, in_the_regions):
            yield from section(result, species)
    yield from budget(result)
    yield from error_of_the_grid(result, estimates_error, options)
    yield from (element("h2", "Config"), element("pre", result.config), "</html>\n")


def write_report(result: "Result", path: Path, estimates_error: bool, options: _core.Options | None) -> Path:
    if path.exists() and path.stat().st_size > 0:
        with path.open("rb") as earlier:
            if b'name="generator" content="sim"' not in earlier.read(200):
                raise _core.InputError(f"error: the report {path} would replace a file that is no report")
    path.write_text("\n".join(page(result, estimates_error, options)), encoding="utf-8")
    return path
