"""GeoTIFF and polygons, in and out. pyproj says where things belong."""

import json

import numpy as np
import pyproj
import pytest
import xarray
from osgeo import gdal, ogr, osr
from PIL import Image

gdal.UseExceptions()
UTM = """
grid.x = { range = [500000, 508000], cells = 80 }
grid.y = { range = [6650000, 6656000], cells = 60 }
grid.crs = "EPSG:32632"
time.duration = 1
"""
DEGREES = """
grid = { lon = { range = [9, 9.14], cells = 70 }, lat = { range = [59.99, 60.04], cells = 50 } }
time.duration = 1
"""
HILL = 'species.c = { units = "g/m2", initial = "exp(-((x - 503000)^2 + (y - 6652000)^2) / 1e6)", threshold = 0.5 }\n'


def moved(x, y, source, target):
    return pyproj.Transformer.from_crs(source, target, always_xy=True).transform(x, y)


def centres_in(result, crs):
    if "x" in result:
        return moved(*np.meshgrid(result["x"], result["y"]), 32632, crs)
    return moved(*np.meshgrid(result["lon"], result["lat"]), 4326, crs)


def reference(crs):
    own = osr.SpatialReference()
    own.SetFromUserInput(pyproj.CRS(crs).to_wkt())
    own.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return own


def write_ring(path, crs):
    """Between 700 and 1500 m from a point."""
    middle = ogr.CreateGeometryFromWkt("POINT (504000 6653000)")
    ring = middle.Buffer(1500, 90).Difference(middle.Buffer(700, 90))
    ring.Transform(osr.CoordinateTransformation(reference(32632), reference(crs)))
    driver = {".shp": "ESRI Shapefile", ".gpkg": "GPKG", ".geojson": "GeoJSON"}[path.suffix]
    file = ogr.GetDriverByName(driver).CreateDataSource(str(path))
    layer = file.CreateLayer("ring", reference(crs))
    layer.CreateField(ogr.FieldDefn("Depth", ogr.OFTReal))
    feature = ogr.Feature(layer.GetLayerDefn())
    feature.SetGeometry(ring)
    feature.SetField("Depth", 2.5)
    layer.CreateFeature(feature)


@pytest.mark.parametrize("grid", [UTM, DEGREES], ids=["utm", "degrees"])
@pytest.mark.parametrize(("name", "crs"), [("a.shp", 3035), ("a.gpkg", 32633), ("a.geojson", 4326)])
def test_polygons_keep_their_holes_in_any_projection(sim, grid, name, crs):
    write_ring(sim.folder / name, crs)
    result = sim.run(f"""{grid}
        fields.ring = {{ file = "{name}", attribute = "depth", units = "m" }}
        species.c = {{ units = "cm", initial = "ring", mobile = false }}
        species.one = {{ units = "g/m2", initial = 1, threshold = 0.5 }}
        regions = [{{ name = "ring", file = "{name}" }}]
    """)
    x, y = centres_in(result, 32632)
    distance = np.hypot(x - 504000, y - 6653000)
    clear = (abs(distance - 700) > 1) & (abs(distance - 1500) > 1)
    np.testing.assert_array_equal(result["c"][0][clear], 250 * ((distance > 700) & (distance < 1500))[clear])
    assert result["regions/ring/one/area_above"][0] == pytest.approx(np.pi * (1500**2 - 700**2), rel=0.03)


def test_polygons_make_land_and_sources_or_are_refused_with_their_cause(sim):
    write_ring(sim.folder / "a.shp", 32632)
    config = UTM + 'fields.ring.file = "a.shp"\nspecies.c.units = "g/m2"\n'
    inside = sim.run(config, "grid.mask=ring == 0")["mask"][:] == 0
    fed = sim.run(config, 'sources=[{ species = "c", region = "ring", amount = 1 }]')["c"][0] > 0
    assert inside.sum() == pytest.approx(np.pi * (15**2 - 7**2), rel=0.03)
    np.testing.assert_array_equal(inside, fed)
    assert "it has Depth" in sim.refusal(config, "fields.ring.attribute=height")
    assert "holds the centre of a cell" in sim.refusal(config, "fields.ring.crs=EPSG:32633")
    (sim.folder / "a.prj").unlink()
    assert "names no projection" in sim.refusal(config)
    (sim.folder / "b.geojson").write_text('<OGRVRTDataSource><OGRVRTLayer name="a"/></OGRVRTDataSource>')
    (sim.folder / "b.kml").touch()
    assert "save it as" in sim.refusal(config, "fields.ring.file=b.kml")
    assert "not in the format" in sim.refusal(config, "fields.ring.file=b.geojson")


@pytest.mark.parametrize("grid", [UTM, DEGREES], ids=["utm", "degrees"])
@pytest.mark.parametrize("crs", [32632, 3035, 4326, 4230, "+proj=tmerc +lon_0=9.5 +x_0=1000 +datum=WGS84 +units=us-ft"])
def test_a_packed_raster_is_read_in_its_place(sim, grid, crs):
    (west, east), (south, north) = moved([496000, 512000], [6646000, 6660000], 32632, crs)
    across, up = (np.arange(400) + 0.5) / 400, (np.arange(300) + 0.5) / 300
    file = gdal.GetDriverByName("GTiff").Create(str(sim.folder / "bed.TIF"), 400, 300, 1, gdal.GDT_Int16)
    file.SetGeoTransform([west, (east - west) / 400, 0, north, 0, (south - north) / 300])
    file.SetSpatialRef(reference(crs))
    band = file.GetRasterBand(1)
    band.WriteArray(np.round(10000 * (across + 2 * up[:, None])))
    band.SetScale(0.01)
    band.SetOffset(5)
    del band, file
    result = sim.run(grid + 'fields.bed = { file = "bed.TIF", units = "m" }\nspecies.c.initial = "bed"')
    x, y = centres_in(result, crs)
    exact = 5 + 100 * ((x - west) / (east - west) + 2 * (north - y) / (north - south))
    np.testing.assert_allclose(result["c"][0], exact, atol=0.1)


@pytest.mark.parametrize("named_by", ["crs_wkt", "geographic_crs_name", "horizontal_datum_name", "key"])
def test_a_grid_like_a_field_on_an_old_datum_lies_where_that_does(sim, named_by):
    lon, lat = np.linspace(9, 9.1, 21), np.linspace(55, 55.1, 11)
    file = xarray.Dataset({"h": (("lat", "lon"), np.ones((11, 21)), {"units": "m"})}, {"lon": lon, "lat": lat})
    if named_by != "key":
        kept = (named_by, "grid_mapping_name", "semi_major_axis", "inverse_flattening")
        attributes = pyproj.CRS(4230).to_cf() | {"horizontal_datum_name": "European_Datum_1950"}
        file["crs"] = ((), 0, {key: attributes[key] for key in kept})
    file.to_netcdf(sim.folder / "h.nc")
    key = ', crs = "EPSG:4230"' if named_by == "key" else ""
    result = sim.run(f"""
        fields.h = {{ file = "h.nc", variable = "h"{key} }}
        grid.like = "h"
        time.duration = 1
        species.c.initial = "h"
    """)
    np.testing.assert_allclose(centres_in(result, 4230), np.meshgrid(lon, lat), atol=2e-5)


@pytest.mark.parametrize("datum", ["OSGB_1936", "OSGB 1936", "OSGB36", "Ordnance Survey of Great Britain 1936"])
@pytest.mark.parametrize("left_out", [(), ("semi_major_axis", "semi_minor_axis", "inverse_flattening")])
def test_a_map_that_names_its_datum_lies_on_it(sim, datum, left_out):
    x, y = np.linspace(530000, 532000, 21), np.linspace(180000, 181000, 11)
    file = xarray.Dataset({"h": (("y", "x"), x + 0 * y[:, None], {"units": "m", "grid_mapping": "crs"})})
    for name, points in (("x", x), ("y", y)):
        file[name] = (name, points, {"units": "m", "standard_name": f"projection_{name}_coordinate"})
    attributes = pyproj.CRS(27700).to_cf() | {"horizontal_datum_name": datum}
    left_out += ("crs_wkt", "geographic_crs_name")
    file["crs"] = ((), 0, {key: value for key, value in attributes.items() if key not in left_out})
    file.to_netcdf(sim.folder / "h.nc")
    result = sim.run("""
        fields.h = { file = "h.nc", variable = "h" }
        grid = { lon = { range = [-0.12, -0.11], cells = 5 }, lat = { range = [51.506, 51.509], cells = 3 } }
        time.duration = 1
        species.c.initial = "h"
    """)
    np.testing.assert_allclose(result["c"][0], centres_in(result, 27700)[0], atol=3)  # the shift is 110 m


def test_a_map_on_a_sphere_keeps_its_radius_whatever_datum_it_names(sim):
    file = xarray.Dataset({"h": (("y", "x"), np.ones((2, 2)), {"units": "m", "grid_mapping": "crs"})})
    for name in "xy":
        file[name] = (name, [0.0, 1000.0], {"units": "m", "standard_name": f"projection_{name}_coordinate"})
    sphere = pyproj.CRS("+proj=lcc +lat_1=30 +lat_2=60 +lat_0=45 +lon_0=10 +R=6371229").to_cf()
    del sphere["crs_wkt"]
    file["crs"] = ((), 0, sphere | {"geographic_crs_name": "WGS 84", "horizontal_datum_name": "WGS84"})
    file.to_netcdf(sim.folder / "h.nc")
    assert "+R=6371229" in sim("inspect", "h.nc").stdout


def test_a_raster_is_inspected(sim):
    file = gdal.GetDriverByName("GTiff").Create(str(sim.folder / "two.tif"), 8, 6, 2, gdal.GDT_Float32)
    file.SetGeoTransform([500000, 50, 0, 6650000, 0, -50])
    file.SetSpatialRef(reference(32632))
    for number, name in ((1, "bed"), (2, "")):
        file.GetRasterBand(number).WriteArray(number * np.arange(48.0).reshape(6, 8))
        file.GetRasterBand(number).SetDescription(name)
    del file
    report = sim("inspect", "two.tif").stdout
    for text in ("bed", "from 0 to 47", "from 0 to 94", "8 points from 500025 to 500375", "+proj=utm +zone=32"):
        assert text in report
    assert "grid.thickness" in sim("init", "two.tif", status=2).stderr


def highest_pixel(path):
    file = gdal.Open(str(path))
    row, column = np.unravel_index(np.nanargmax(file.ReadAsArray()), (file.RasterYSize, file.RasterXSize))
    return moved(*gdal.ApplyGeoTransform(file.GetGeoTransform(), column + 0.5, row + 0.5), file.GetProjection(), 4326)


def areas_in(path, crs):
    file = ogr.Open(str(path))
    found = {feature["level"]: feature.GetGeometryRef().Clone() for feature in file.GetLayer()}
    for area in found.values():
        area.TransformTo(reference(crs))
    return found


@pytest.mark.parametrize("settings", [[], ["grid.x={ edges = " + str([500000 + 2 * n * n for n in range(64)]) + " }"]])
def test_maps_land_in_the_right_place(sim, settings):
    sim.run(UTM + HILL, "grid.mask=y > 6650500", *settings)
    sim("export", "run.h5", "--map", "c", "--output", "c.tif")
    np.testing.assert_allclose(moved(*highest_pixel(sim.folder / "c.tif"), 4326, 32632), (503000, 6652000), atol=170)
    assert np.isnan(gdal.Open(str(sim.folder / "c.tif")).ReadAsArray()[-1]).all()
    for name in ("c.geojson", "c.gpkg"):
        sim("export", "run.h5", "--map", "c", "--levels", "0.5,0.2,7,1e-30", "--output", name)
        areas = areas_in(sim.folder / name, 32632)
        assert sorted(areas) == [1e-30, 0.2, 0.5]
        for level in (0.2, 0.5):
            assert areas[level].Area() == pytest.approx(-np.pi * 1e6 * np.log(level), rel=0.01)
            np.testing.assert_allclose(areas[level].Centroid().GetPoint_2D(), (503000, 6652000), atol=5, rtol=0)
        assert areas[1e-30].GetEnvelope()[2] == pytest.approx(6650500, abs=3)
    assert "crs" not in json.loads((sim.folder / "c.geojson").read_text())
    assert "exists already" in sim("export", "run.h5", "--map", "c", "--output", "c.tif", status=2).stderr


def test_the_contours_of_an_arrival_enclose_what_has_been_reached(sim):
    rising = 'species.c = { rate = "1000 / (x - 500000)", threshold = 0.1 }\noutput.statistics = "arrival"'
    sim.run(UTM + rising)
    sim("export", "run.h5", "--map", "c_arrival", "--levels", "0.3", "--output", "c.gpkg")
    assert areas_in(sim.folder / "c.gpkg", 32632)[0.3].GetEnvelope()[:2] == pytest.approx((500000, 503000), abs=1)


def test_a_global_map_is_cut_at_the_date_line_only(sim):
    sim.run("""
        grid = { lon = { range = [0, 360], cells = 180 }, lat = { range = [-60, 60], cells = 60 } }
        time.duration = 1
        species.c.initial = "40 - sqrt(min(abs(lon - 10), 370 - lon)^2 + lat^2)"
    """)
    sim("export", "run.h5", "--map", "c", "--levels", "10", "--output", "c.geojson")
    area = areas_in(sim.folder / "c.geojson", 4326)[10]
    assert area.IsValid()
    assert area.GetEnvelope() == pytest.approx((-20, 40, -30, 30), abs=0.1)


def test_gdal_finds_the_projection_of_a_result(sim):
    sim.run(UTM + HILL)
    file = gdal.Open(f'NETCDF:"{sim.folder}/run.h5":c')
    assert pyproj.CRS(file.GetProjection()).to_epsg() == 32632
    np.testing.assert_allclose(file.GetGeoTransform(), (500000, 100, 0, 6656000, 0, -100))


@pytest.mark.parametrize(("files", "radius"), [("wrf.nc", 50e3), ("nemo_gyre/*.nc", 500e3)])
def test_the_grid_of_a_model_takes_polygons_and_gives_them_back(sim, models, files, radius):
    config = f"""
        flow.file = "{models}/{files}"
        time.duration = 60
        grid.refine = 2
        species.c = {{ units = "g/m3", background = 0 }}
    """
    plain = sim.run(config)
    middle = [float(np.median(plain[name])) for name in ("lon", "lat")]
    local = f"+proj=aeqd +lon_0={middle[0]} +lat_0={middle[1]} +datum=WGS84"
    disc = ogr.CreateGeometryFromWkt("POINT (0 0)").Buffer(radius)
    disc.Transform(osr.CoordinateTransformation(reference(local), reference(4326)))
    (sim.folder / "disc.geojson").write_text(disc.ExportToJson())
    sim.run(config, "fields.disc.file=disc.geojson", "species.c.initial=disc")
    sim("export", "run.h5", "--map", "c", "--time", "0", "--levels", "0.5", "--output", "c.gpkg")
    area = areas_in(sim.folder / "c.gpkg", local)[0.5]
    assert area.Area() == pytest.approx(np.pi * radius**2, rel=0.03)
    np.testing.assert_allclose(area.Centroid().GetPoint_2D(), 0, atol=radius / 50)
    sim("export", "run.h5", "--map", "c", "--time", "0", "--output", "c.tif")
    file = gdal.Open(str(sim.folder / "c.tif"))
    row, column = np.argwhere(file.ReadAsArray() > 0.5).mean(0) + 0.5
    np.testing.assert_allclose(
        moved(*gdal.ApplyGeoTransform(file.GetGeoTransform(), column, row), file.GetProjection(), local),
        0,
        atol=radius / 50,
    )


def test_a_sweep_gives_a_map_of_risk_and_series_by_member(sim):
    config = UTM + HILL.replace('"exp', '"a * exp') + "parameters.a = 1"
    sim("sweep", *sim.words_for(config), "--vary", "parameters.a=1,2")
    sim("export", "run.h5", "--map", "c_risk", "--output", "risk.tif")
    risk = gdal.Open(str(sim.folder / "risk.tif")).ReadAsArray()
    assert [(risk == share).sum() for share in (0.5, 1)] == pytest.approx([100 * np.pi * np.log(2)] * 2, rel=0.05)
    assert "pick one" in sim("export", "run.h5", "--map", "c", "--output", "c.tif", status=2).stderr
    rows = [line.split(",") for line in sim("export", "run.h5", "--budget").stdout.splitlines()]
    assert [row[:2] for row in rows] == [["member", "time (s)"], ["0", "0"], ["0", "1"], ["1", "0"], ["1", "1"]]
    assert float(rows[3][2]) == pytest.approx(2e6 * np.pi, rel=0.01)
    sim("render", "run.h5", "--output", "risk.png")
    sim("render", "run.h5", "--output", "one.png", "--set", "graphics.member=1")
    assert (sim.folder / "risk.png").read_bytes() != (sim.folder / "one.png").read_bytes()


def test_a_coastline_is_drawn_where_its_polygon_lies(sim):
    write_ring(sim.folder / "a.gpkg", 3035)
    sim.run(UTM + 'fields.ring.file = "a.gpkg"\nspecies.c = { units = "g/m2", initial = "ring" }')
    sim("render", "run.h5", "--output", "plain.png")
    sim("render", "run.h5", "--output", "coast.png", "--set", "graphics.coastline=a.gpkg")
    sim.run((sim.folder / "run.toml").read_text(), "graphics.coastline=a.gpkg")
    (sim.folder / "a.gpkg").unlink()
    sim("render", "run.h5", "--output", "kept.png")
    assert (sim.folder / "kept.png").read_bytes() == (sim.folder / "coast.png").read_bytes()
    plain, coast = (np.asarray(Image.open(sim.folder / name).convert("RGB")) for name in ("plain.png", "coast.png"))
    line = np.argwhere((plain != coast).any(2))
    left = plain[:, : plain.shape[1] * 3 // 4]
    ring = np.argwhere((left == (0x22, 0x11, 0x50)).all(2))
    np.testing.assert_allclose(line.mean(0), ring.mean(0), atol=3)
