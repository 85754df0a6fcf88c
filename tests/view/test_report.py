"""The figures and the report of the Python package."""

import html.parser
import json

import nbclient
import nbformat
import numpy as np
import pyproj
import pytest
import sim as package
from conftest import ROOT

HOSTILE = '<script>document.title = "run"<script> $x^$ & <img src=x>'
FADING = {
    "title": HOSTILE,
    "grid": {"x": {"range": [0, 4000], "cells": 40}, "y": {"range": [0, 2000], "cells": 20}, "mask": "y > 200"},
    "time": {"duration": "10 h"},
    "species": {
        "c": {"units": "g/m2", "long_name": HOSTILE, "initial": "x / 1000", "rate": "-c / 3600", "threshold": 0.5}
    },
    "probes": [{"name": "a" + HOSTILE, "at": [2000, 1000]}],
    "regions": [{"name": "b" + HOSTILE, "region": "x > 1000"}],
    "output": {"probes_every": 60, "statistics": ["max", "exposure"]},
}


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts += [text] if text.strip() else []


def test_a_report_has_the_right_figures_and_runs_no_text(tmp_path):
    path = package.run(FADING).report(tmp_path / "report.html")
    page = Page(path.read_text())
    assert "script" not in dict(page.tags)
    links = [link for _, attributes in page.tags for key, link in attributes.items() if key in ("src", "href")]
    assert [link[:18] for link in links] == ["data:image/svg+xml"] * 4
    assert page.texts.count(HOSTILE) == 3  # the title, the heading and a caption
    row = page.texts.index("a" + HOSTILE)
    assert page.texts[row + 1 : row + 4] == ["2", "0 s", f"{60 * np.log(4):.3g} min"]
    row = page.texts.index("b" + HOSTILE)
    assert [float(text) for text in page.texts[row + 1 : row + 4]] == [2.5, 3.95, 3000 * 1800]
    assert "estimated error" in page.texts


def test_the_tables_of_a_report_leave_out_the_spin_up(tmp_path):
    result = package.run(FADING | {"output": FADING["output"] | {"statistics_from": "1 h"}})
    texts = Page(result.report(tmp_path / "report.html", estimate_error=False).read_text()).texts
    assert float(texts[texts.index("a" + HOSTILE) + 1]) == pytest.approx(2 / np.e, rel=1e-3)
    assert float(texts[texts.index("b" + HOSTILE) + 1]) == pytest.approx(2.5 / np.e, rel=1e-3)


def test_a_report_gives_no_peak_from_two_samples(tmp_path):
    result = package.run(FADING | {"output": {}})
    text = result.report(tmp_path / "report.html", estimate_error=False).read_text()
    assert text.count("set output.probes_every to 180 s") == 2
    assert "peak (" not in text


def test_the_estimate_of_the_error_is_for_the_config_that_ran(tmp_path):
    config = tmp_path / "run.toml"
    config.write_text('grid.x = { range = [0, 9], cells = 8 }\ntime.duration = 1\nspecies.c.initial = "x"\n')
    result = package.run(config)
    config.write_text("no config")
    assert "estimated error" in result.report(tmp_path / "report.html").read_text()


def test_a_report_replaces_no_other_file(tmp_path):
    result = package.run(FADING, output=tmp_path / "run.h5")
    with pytest.raises(package.InputError, match="no report"):
        result.report(tmp_path / "run.h5")
    for _ in range(2):
        result.report(tmp_path / "report.html", estimate_error=False)


def test_a_map_has_its_contour_where_the_threshold_is(tmp_path):
    figure = package.run(FADING).plot("c", time="1 min")
    figure.savefig(tmp_path / "map.pdf")
    contour = figure.axes[0].collections[-1].get_paths()[0].vertices
    np.testing.assert_allclose(contour[:, 0], 500)


def test_a_map_marks_its_source_and_its_coastline(tmp_path):
    to_earth = pyproj.Transformer.from_crs(32632, 4326, always_xy=True).transform
    shore = [to_earth(500200, 6650300), to_earth(500700, 6650500)]
    (tmp_path / "shore.geojson").write_text(json.dumps({"type": "LineString", "coordinates": shore}))
    grid = {"x": {"range": [500000, 501000], "cells": 20}, "y": {"range": [6650000, 6651000], "cells": 20}}
    config = {"grid": grid | {"crs": "EPSG:32632"}, "time": {"duration": 1}, "species": {"c": {"diffusivity": 1}}}
    config["sources"] = [{"species": "c", "at": [500410, 6650630], "amount": 1}]
    config["graphics"] = {"coastline": str(tmp_path / "shore.geojson")}
    axes = package.run(config).plot().axes[0]
    assert (axes.get_xlim(), axes.get_ylim()) == ((500000, 501000), (6650000, 6651000))
    coast, source = (line.get_xydata() for line in axes.lines)
    np.testing.assert_allclose(coast[:2], [[500200, 6650300], [500700, 6650500]], rtol=0, atol=0.01)
    np.testing.assert_allclose(source, [[500410, 6650630]], rtol=0)


def test_the_marks_of_a_projected_model_lie_at_their_longitudes(models, tmp_path):
    shore = [[12, 69], [14, 70]]
    (tmp_path / "shore.geojson").write_text(json.dumps({"type": "LineString", "coordinates": shore}))
    config = {"flow": {"file": models / "arctic20.nc", "layers": "surface"}, "grid": {"thickness": 5}}
    config |= {"time": {"duration": 60}, "species": {"c": {"units": "g/m3"}}}
    config["probes"] = [{"name": "buoy", "at": {"lon": 15, "lat": 72}}]
    config["graphics"] = {"coastline": tmp_path / "shore.geojson"}
    coast, probe = (line.get_xydata() for line in package.run(config).plot().axes[0].lines)
    np.testing.assert_allclose(coast[[0, -2]], shore, atol=0.01)
    np.testing.assert_allclose(probe, [[15, 72]], atol=0.01)


@pytest.mark.parametrize(
    "grid",
    [
        {"x": {"range": [0, 9], "cells": 1}},
        {"x": {"range": [0, 9], "cells": 9}},
        {"x": {"range": [0, 9], "cells": 9}, "z": {"edges": [-9, -4, -1, 0]}},
        {axis: {"range": [0, 9], "cells": 5} for axis in ("lon", "lat", "z")},
    ],
)
def test_any_grid_has_a_report_and_so_has_a_sweep(grid, tmp_path):
    config = {"grid": grid, "time": {"duration": 9}, "species": {"c": {"rate": 1, "threshold": 2}}}
    config["probes"] = [{"name": "p", "at": [-2 if axis == "z" and "x" in grid else 2 for axis in grid]}]
    for result in (package.run(config), package.sweep(config, vary={"species.c.rate": [1, 2]})):
        assert "<img" in result.report(tmp_path / "report.html", estimate_error=False).read_text()


def test_the_notebook_goes_from_currents_to_a_report(data, tmp_path, monkeypatch):
    (tmp_path / "wa_RTOFS_global.nc").symlink_to(data / "wa_RTOFS_global.nc")
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    notebook = nbformat.read(ROOT / "examples/notebook/currents_to_report.ipynb", 4)
    nbclient.execute(notebook, cwd=tmp_path)
    shown = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in shown) == 2
    texts = Page((tmp_path / "report.html").read_text()).texts
    assert float(texts[texts.index("of which outfall") + 1]) == 6e9
