"""Figures of a result. They use no global state of Matplotlib, and users' text in them is never read as TeX."""

import io
import re
import textwrap
from typing import TYPE_CHECKING, Any

import matplotlib
import matplotlib.dates
import numpy as np
import pandas
import xarray
from matplotlib import colors, figure, patheffects
from matplotlib.axes import Axes
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from ._core import InputError

if TYPE_CHECKING:
    from .result import Result

WATER, LAND, INK = "#e9f2f8", "#d8d0bd", "#222222"
HALO = [patheffects.withStroke(linewidth=2.5, foreground="white")]
METRES_IN_A_DEGREE = 111_195
MOST_CURVES = 10


class Figure(figure.Figure):
    def _repr_png_(self) -> bytes:
        """Lets a notebook show it."""
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=110)
        return picture.getvalue()


def plain(text: object) -> str:
    return str(text).replace("$", r"\$")


def label_of(values: xarray.DataArray) -> str:
    units = values.attrs.get("units", "1")
    return plain(values.attrs.get("long_name", values.name)) + ("" if units == "1" else f" ({plain(units)})")


def unit_of_time(seconds: float) -> tuple[float, str]:
    units = ((31_557_600, "years"), (86_400, "days"), (3600, "h"), (60, "min"))
    return next(((length, name) for length, name in units if seconds >= 3 * length), (1, "s"))


def moment_text(time: Any) -> str:
    time = np.asarray(time)
    if time.dtype.kind == "M":
        return str(np.datetime_as_string(time, "m")).replace("T", " ") + " UTC"
    if time.dtype == object:
        return f"{time.item()} UTC"
    length, name = unit_of_time(abs(float(time)))
    return f"{time / length:.4g} {name}"


def _axes(height: float = 3.6) -> tuple[Figure, Axes]:
    page = Figure(figsize=(8, height), layout="constrained")
    return page, page.add_subplot()


def _along_time(axes: Axes, time: xarray.DataArray, others: xarray.DataArray | None = None) -> Any:
    """Labels the first axis for `time`, and returns the coordinates on it of those times, or else of `others`."""
    shown = (time if others is None else others).values
    if time.dtype.kind == "M":
        axes.xaxis.set_major_formatter(matplotlib.dates.ConciseDateFormatter(matplotlib.dates.AutoDateLocator()))
        axes.set_xlabel("time (UTC)")
        return shown

    def seconds(values: Any) -> Any:
        return (
            np.array([(each - time.values[0]).total_seconds() for each in values]) if time.dtype == object else values
        )

    length, name = unit_of_time(np.ptp(seconds(time.values)))
    axes.set_xlabel(f"time ({name})")
    return seconds(shown) / length


def _draw_measured(axes: Axes, places: Any, observed: xarray.Dataset, colour: Any) -> None:
    """A limit of detection is an open triangle."""
    is_a_limit, measured = observed.is_below_limit.values == 1, observed.measured.values
    axes.scatter(places[~is_a_limit], measured[~is_a_limit], 18, color=colour, zorder=3)
    axes.scatter(places[is_a_limit], measured[is_a_limit], 24, marker="v", facecolors="none", edgecolors=colour)


def _finish_curves(
    axes: Axes, values: xarray.DataArray, names: list[str], thresholds: list[float], log: bool | None
) -> None:
    for threshold in thresholds:
        axes.axhline(threshold, color=INK, linestyle="--", linewidth=0.8)
    names = [*map(plain, names), *(f"threshold {threshold:g}" for threshold in thresholds)]
    if len(names) > 1:
        axes.legend(axes.lines, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    axes.set(ylabel=label_of(values), yscale="log" if log else "linear")
    axes.margins(x=0)
    axes.grid(alpha=0.3)


def plot_probes(result: "Result", species: str) -> Figure:
    if species not in result.probes:
        raise InputError(f"error: the result has no probes of '{species}'")
    series = result.probes[species]
    page, axes = _axes()
    if series.sizes["probe"] > MOST_CURVES:
        highest = np.argsort(-series.max([each for each in series.dims if each != "probe"]).values)[:MOST_CURVES]
        axes.set_title(f"the {MOST_CURVES} highest of {series.sizes['probe']} probes", loc="left")
        series = series.isel(probe=np.sort(highest))
    time = _along_time(axes, series.time)
    for curve in series:
        (line,) = axes.plot(time, curve.mean("member") if "member" in curve.dims else curve)
        if "member" in curve.dims:
            axes.fill_between(time, curve.min("member"), curve.max("member"), color=line.get_color(), alpha=0.2)
        if observed := result.observations.get(species):
            is_reached = observed.modelled.notnull().any(set(observed.modelled.dims) - {"observation"})
            own = observed.isel(observation=(is_reached & (observed.probe == curve.probe.item())).values)
            _draw_measured(axes, _along_time(axes, series.time, own.time), own, line.get_color())
    _finish_curves(axes, series, list(series.probe.values), result.thresholds(species), None)
    return page


def plot_agreement(observed: xarray.Dataset) -> Figure:
    page, axes = _axes(4.5)
    _draw_measured(axes, observed.modelled.values, observed, "C0")
    axes.axline((float(observed.measured.min()),) * 2, slope=1, color=INK, linewidth=0.8)
    axes.set(xlabel=label_of(observed.modelled), ylabel=label_of(observed.measured), box_aspect=1)
    axes.grid(alpha=0.3)
    return page


def _scale_for(values: Any, thresholds: list[float], log: bool | None) -> tuple[colors.Normalize, Any, float]:
    """Returns the scale, its colours, and the value up to which the water is left clear."""
    finite = values[np.isfinite(values)]
    least, most = (finite.min(), finite.max()) if finite.size else (0, 0)
    warm = colors.LinearSegmentedColormap.from_list("plume", matplotlib.colormaps["magma_r"](np.linspace(0.05, 0.9)))
    if most == least == 0:
        return colors.Normalize(0, 1), warm, 0
    if least < -0.01 * most and most > 0:
        return colors.CenteredNorm(), "coolwarm", -np.inf
    if most <= 0 or (least > 0.01 * most and not log):
        return colors.Normalize(least, most), "viridis", -np.inf
    floor = min([1e-3 * most, *(threshold / 3 for threshold in thresholds if threshold > 0)])
    if np.median(finite[finite > floor]) < 0.1 * most if log is None else log:
        return colors.LogNorm(floor, most), warm, floor
    return colors.Normalize(0, most), warm, floor


def _edges(centres: xarray.DataArray) -> Any:
    if "cell_edges" in centres.attrs:
        return np.asarray(centres.attrs["cell_edges"])
    half = float(centres[1] - centres[0]) / 2
    return np.append(centres.values - half, centres.values[-1] + half)


def _add_scale_bar(axes: Axes, metres_in_a_unit: float) -> None:
    width = abs(np.diff(axes.get_xlim())[0]) * metres_in_a_unit / 4
    power = 10 ** np.floor(np.log10(width))
    metres = max(step * power for step in (1, 2, 5) if step * power <= width)
    text = f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"
    beneath = {"bbox_to_anchor": (1, 1), "bbox_transform": axes.transAxes, "frameon": False, "label_top": True}
    axes.add_artist(AnchoredSizeBar(axes.transData, metres / metres_in_a_unit, text, "lower right", **beneath))


def _index_on(centres: Any, places: Any) -> Any:
    """Beyond the cells it is NaN."""
    ends = 1.5 * centres[[0, -1]] - 0.5 * centres[[1, -2]]
    indices = [-0.5, *range(centres.size), centres.size - 0.5]
    return np.interp(places, [ends[0], *centres, ends[1]], indices, np.nan, np.nan)


def _placed(points: Any, values: xarray.DataArray, names: tuple[str, str]) -> Any:
    """Turns points on the two axes of a grid into the coordinates `names`, which may vary along both."""
    if values[names[0]].ndim == 1:
        return points
    axes = [values[name].values for name in reversed(values.dims)]
    across, up = (_index_on(axis, points[:, n]) for n, axis in enumerate(axes))
    left, below = (
        np.clip(np.nan_to_num(each).astype(int), 0, axis.size - 2) for each, axis in ((across, axes[0]), (up, axes[1]))
    )
    places = np.stack(
        [np.unwrap(values[names[0]], period=360) if names[0] == "lon" else values[names[0]], values[names[1]]]
    )
    return sum(
        places[:, below + row, left + column] * (1 - abs(up - below - row)) * (1 - abs(across - left - column))
        for row in (0, 1)
        for column in (0, 1)
    ).T


def _mark_places(result: "Result", axes: Axes, values: xarray.DataArray, names: tuple[str, str]) -> None:
    """Draws the coastline, the sources and the probes."""
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())  # the marks may lie outside the grid
    fields = result.fields
    own = [axis for axis in reversed(fields["mask"].dims) if axis != "member"]
    shown = [own.index(axis) for axis in reversed(values.dims)]
    if shown == [0, 1] and "coastline" in fields.attrs:
        coast = np.reshape(fields.attrs["coastline"], (-1, 2))
        is_on_the_axes = "standard_name" in fields[own[0]].attrs  # those of a curvilinear grid only count its cells
        axes.plot(*(_placed(coast, values, names) if is_on_the_axes else coast).T, color=INK, linewidth=0.7)
    if "source_points" in fields.attrs:
        sources = _placed(np.reshape(fields.attrs["source_points"], (-1, len(own)))[:, shown], values, names)
        axes.plot(*sources.T, "^", markerfacecolor="none", color=INK, markersize=7, path_effects=HALO)
    probes = result.probes
    if 0 < probes.sizes.get("probe", 0) <= 3 * MOST_CURVES:
        places = _placed(np.column_stack([probes[own[n]].values for n in shown]), values, names)
        for name, place in zip(probes.probe.values, places, strict=True):
            axes.plot(*place, "o", color="white", markeredgecolor=INK, markersize=5)
            if " = " not in name:  # the axes show its coordinates already
                axes.annotate(plain(name), place, (5, 5), textcoords="offset points", fontsize=9, path_effects=HALO)


def _draw_map(
    result: "Result", values: xarray.DataArray, fluid: Any, thresholds: list[float], log: bool | None
) -> tuple[Figure, Axes]:
    up, across = map(str, values.dims)
    curved = [
        pair
        for pair in (("lon", "lat"), ("easting", "northing"))
        if pair[0] in values.coords and values[pair[0]].ndim == 2
    ]
    if curved:
        across, up = curved[0]
    x, y = values[across].values, values[up].values
    x = np.unwrap(x, period=360) if across == "lon" else x
    is_a_plan = up not in ("z", "layer")
    aspect = 1 / np.cos(np.radians(np.mean(y))) if up == "lat" else 1
    shape = np.ptp(y) * aspect / np.ptp(x)
    is_to_scale = is_a_plan and 0.08 < shape < 8
    page, axes = _axes(float(np.clip(6.2 * shape, 1.6, 7)) + 1 if is_to_scale else 4)

    scale, palette, clear = _scale_for(values.values, thresholds, log)
    if "threshold" in values.attrs and values.attrs["units"] == "1":
        scale, palette, clear = _scale_for(np.array([0.0, 1.0]), [], False)
    mesh = (x, y) if curved else (_edges(values[across]), _edges(values[up]))
    ground = colors.ListedColormap([LAND, WATER])
    axes.pcolormesh(*mesh, fluid, cmap=ground, vmin=0, vmax=1, rasterized=True)
    shown = axes.pcolormesh(*mesh, values.where(values > clear), norm=scale, cmap=palette, rasterized=True)
    bar = page.colorbar(
        shown,
        cax=axes.inset_axes((1.02, 0, 0.03, 1)),
        label=textwrap.fill(label_of(values), int(9 * page.get_figheight())),
    )
    if levels := sorted({each for each in thresholds if values.min() < each < values.max()}):
        axes.contour(x, y, values, levels, colors="white", linewidths=1.8)
        bar.add_lines(axes.contour(x, y, values, levels, colors=INK, linewidths=0.8))
    _mark_places(result, axes, values, (across, up))
    titles = {"lon": "longitude (°E)", "lat": "latitude (°N)", "layer": "layer"}
    axes.set(xlabel=titles.get(across, f"{across} (m)"), ylabel=titles.get(up, f"{up} (m)"))
    axes.ticklabel_format(useOffset=False, style="plain")
    if is_to_scale:
        axes.set_aspect(aspect)
    if is_to_scale and not (up == "lat" and np.ptp(y) > 30):
        _add_scale_bar(
            axes, METRES_IN_A_DEGREE / aspect if up == "lat" else result.fields.attrs.get("ground_over_map", 1)
        )
    return page, axes


def _in_readable_units(values: xarray.DataArray) -> xarray.DataArray:
    if values.attrs.get("units") != "s" or not values.notnull().any():
        return values
    length, name = unit_of_time(float(abs(values).max()))
    return (values / length).assign_attrs(values.attrs, units=name)


def _moment(given: Any, times: xarray.DataArray) -> Any:
    """A number, or a text such as "30 min", is the time t. Anything else is a date."""
    if isinstance(given, str) and re.fullmatch(r"[0-9.]+ *[a-z]+", given):
        given = pandas.Timedelta(given).total_seconds()
    if not isinstance(given, int | float) or times.dtype.kind != "M":
        return given
    return times.values[0] + np.timedelta64(round(1e6 * given), "us")


def plot(result: "Result", name: str, log: bool | None, where: dict[str, Any]) -> Figure:
    if name not in result.fields.data_vars:
        raise InputError(f"error: the result has no '{name}'; it has {', '.join(map(str, result.fields.data_vars))}")
    values, fluid = result.fields[name], result.fields["mask"]
    if unknown := where.keys() - set(values.dims):
        raise InputError(f"error: '{name}' has no axis {unknown.pop()}; it has {', '.join(map(str, values.dims))}")
    if "member" in values.dims:
        where = {"member": 0} | where
    if "time" in where:
        where = where | {"time": _moment(where["time"], values.time)}
    values = values.sel(where, method="nearest")
    fluid = fluid.sel({key: value for key, value in where.items() if key in fluid.dims}, method="nearest")
    fluid = fluid.max("member") if "member" in fluid.dims else fluid
    single = [axis for axis in fluid.dims if fluid.sizes[axis] == 1]
    values, fluid = values.squeeze(single), fluid.squeeze(single)
    notes = [f"{axis} {float(values[axis]):g}" for axis in where if axis != "time"]
    stem = name if name in result.species else re.sub(r"_(ensemble_mean|max|mean|p[0-9][0-9_]*)$", "", name)
    thresholds = result.thresholds(stem)
    if fluid.ndim >= 2 and "time" in values.dims:
        values = values.isel(time=-1)
    if "time" in values.coords and "time" not in values.dims:
        notes.insert(0, moment_text(values.time.values))
    if fluid.ndim == 3:
        is_an_arrival = "threshold" in values.attrs and re.search(r"_arrival(_\d+)?$", name)
        notes.append("the earliest in each column" if is_an_arrival else "the largest in each column")
        values = (values.min if is_an_arrival else values.max)(fluid.dims[0], keep_attrs=True)
        fluid = fluid.max(fluid.dims[0])
    values = _in_readable_units(values.load()) if "threshold" in values.attrs else values.load()

    if fluid.ndim == 2:
        page, axes = _draw_map(
            result, values, fluid.values, thresholds, False if log is None and "threshold" in values.attrs else log
        )
    elif fluid.ndim == 1:
        page, axes = _axes()
        times = values.sizes.get("time", 0)
        curves = list(values.isel(time=np.unique(np.linspace(0, times - 1, 6).astype(int)))) if times else [values]
        for curve, colour in zip(
            curves, matplotlib.colormaps["viridis_r"](np.linspace(1, 0.1, len(curves))[::-1]), strict=True
        ):
            axes.plot(values[fluid.dims[0]], curve, color=colour)
        axes.set_xlabel(label_of(values[fluid.dims[0]]))
        _finish_curves(
            axes, values, [moment_text(each.time.values) if times else name for each in curves], thresholds, log
        )
    elif "time" in values.dims:
        page, axes = _axes()
        axes.plot(_along_time(axes, values.time), values)
        _finish_curves(axes, values, [name], thresholds, log)
    else:
        raise InputError(f"error: '{name}' is the single number {float(values):g}")
    axes.set_title(", ".join(notes) or plain(name), loc="left", fontsize=11, pad=14)
    return page
