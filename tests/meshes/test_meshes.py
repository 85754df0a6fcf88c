"""Models on unstructured meshes, sampled onto a grid."""

import mesh_files
import netCDF4
import numpy as np
import pytest
from mesh_files import Mesh, write

RELEASE = """
flow.file = "*.nc"
grid.resolution = 100
time = { duration = 10800, step = 300 }
parameters = { x0 = 0, y0 = 0, radius = 150 }
species.uniform = { units = "mg/L", initial = 1, background = 1 }
species.patch = { units = "mg/L", background = 0, initial = "exp(-((x - x0)^2 + (y - y0)^2) / radius^2)" }
"""
ON_EARTH = """
grid.resolution = 200
time = { duration = 100, step = 10 }
parameters = { x0 = 0, y0 = 0 }
species.uniform = { units = "mg/L", initial = 1, background = 1 }
species.patch = { units = "mg/L", background = 0, initial = "exp(-((lon - x0)^2 + (lat - y0)^2) / 0.003^2)" }
"""
TIMES = 3600.0 * np.arange(8)
FREQUENCY = 2 * np.pi / 44712


def masses(result, species="patch"):
    return np.nan_to_num(result[species][:] * result["cell_volume"][:])


def centre(result, record, axes="xy"):
    mass = masses(result)[record]
    x, y = np.meshgrid(result[axes[0]][:], result[axes[1]][:])
    return ((x + 1j * y) * mass).sum() / mass.sum()


def assert_conserves(result):
    assert np.nanmax(np.abs(result["uniform"][:] - 1)) < 1e-9
    assert masses(result)[-1].sum() == pytest.approx(masses(result)[0].sum(), rel=1e-9)


def release(sim, mesh, along, across, *settings):
    x, y = mesh.turned(along, across)
    return sim.run(RELEASE, f"parameters.x0={x}", f"parameters.y0={y}", *settings)


class Bay:
    """A tide of 1 m on a bed that slopes from 4 m at the head down to 20 m at the mouth, 4 km away."""

    levels = np.arange(-20, 1, 5.0)

    def __init__(self, triangles=True):
        self.mesh = mesh = Mesh(np.ones((8, 40)), 100.0, degrees=33, triangles=triangles)
        self.depth = 4 + mesh.along / 250
        self.surface = np.sin(FREQUENCY * TIMES)[:, None] + 0 * self.depth
        self.rise = FREQUENCY * np.cos(FREQUENCY * TIMES)[:, None]
        self.speed = -mesh.along * self.rise / (self.depth + self.surface)

    def fvcom(self):
        return mesh_files.fvcom(self.mesh, TIMES, self.depth, self.surface, self.speed[:, None])

    def schism(self):
        bed = -self.depth[:, None]
        heights = np.tile(np.where(self.levels + 5 > bed, np.maximum(self.levels, bed), np.nan), (len(TIMES), 1, 1))
        heights[..., -1] = self.surface
        return mesh_files.schism(self.mesh, TIMES, self.depth, self.surface, self.speed, heights)

    def schout(self):
        variables = self.schism()
        (dimensions, u), (_, v) = variables.pop("horizontalVelX"), variables.pop("horizontalVelY")
        variables["zcor"], variables["elev"] = variables.pop("zCoordinates"), variables.pop("elevation")
        return variables | {"hvel": (dimensions + " two", np.stack([u, v], -1))}

    def dflow(self):
        mesh, bed = self.mesh, -self.mesh.on_faces(self.depth)
        along, across = mesh.along[mesh.edges], mesh.across[mesh.edges]
        sill = np.where(mesh.edge_faces < 0, -np.inf, bed[mesh.edge_faces]).max(1)
        shares = np.diff(np.maximum(self.levels, sill[:, None])) / -sill[:, None]
        discharge = (-along.mean(1) * np.diff(across)[:, 0] * self.rise)[..., None] * shares
        variables = mesh_files.dflow(mesh, TIMES, bed, mesh.on_faces(self.surface), discharge, (along == 4000).all(1))
        return variables | {"mesh2d_interface_z": ("mesh2d_nInterfaces", self.levels)}


@pytest.mark.parametrize("model", ["fvcom", "schism", "schout", "dflow"])
def test_the_tide_fills_a_bay_and_carries_a_patch(sim, model):
    bay = Bay(triangles=model in {"fvcom", "schism"})
    variables = getattr(bay, model)()
    if model == "schism":
        for name in ["zCoordinates", "horizontalVelX", "horizontalVelY"]:
            write(sim.folder / f"{name}_1.nc", {"time": variables["time"], name: variables.pop(name)})
    write(sim.folder / "out2d_1.nc", variables)
    result = release(sim, bay.mesh, 2000, 400)
    assert_conserves(result)

    level = np.sin(FREQUENCY * 10800)
    volumes = masses(result, "uniform").sum(axis=(1, 2, 3))
    assert volumes[0] == pytest.approx(4000 * 800 * 12)
    assert volumes[-1] - volumes[0] == pytest.approx(4000 * 800 * level, rel=0.02)
    # The water between the patch and the head of the bay keeps its volume.
    start, end = centre(result, 0) / bay.mesh.turn, centre(result, -1) / bay.mesh.turn
    expected = np.roots([1 / 500, 4 + level, -4 * start.real - start.real**2 / 500]).max()
    assert end - start == pytest.approx(expected - start.real, rel=0.05)


@pytest.mark.parametrize("units", ["g/m2", "mg/L"])
def test_the_ebb_takes_what_is_at_the_surface_through_the_open_boundary(sim, units):
    mesh = Mesh(np.ones((8, 40)), 100.0, degrees=33)
    depth = 10 + 0 * mesh.along
    write(
        sim.folder / "flow.nc",
        mesh_files.fvcom(mesh, TIMES, depth, 0 * TIMES[:, None] * depth, 0.5 + 0 * TIMES[:, None, None] * depth),
    )
    settings = ["flow.layers=surface", "grid.thickness=2", "time.step=auto", f"species.patch.units={units}"]
    budget = release(sim, mesh, 2000, 400, *settings)["budget/patch"]
    assert budget["mass"][-1] < 1e-3 * budget["mass"][0]
    left = -budget["sources_open_boundary"][-1]
    assert left + budget["sinking"][-1] == pytest.approx(budget["mass"][0], rel=1e-3)
    assert left > 0.75 * budget["mass"][0]  # some of the water sinks in the cells that the boundary cuts


def channel_and_dam(sim, degrees):
    """Two basins, joined by a channel 20 m wide that carries 10 m³/s. A thin dam cuts off the end of the second."""
    water = np.ones((20, 100))
    water[:, 20:50] = 0
    water[10, 20:50] = 1
    mesh = Mesh(water, 20.0, degrees, triangles=False)
    # The stream spreads from the channel to the whole of the first basin's end, and to a side of the second basin.
    jet = np.clip((mesh.across - 200) / 20, 0, 1)
    stream = np.where(
        mesh.along < 400,
        jet + (mesh.across / 400 - jet) * (1 - mesh.along / 400),
        np.maximum(jet, np.clip((mesh.along - 1000) / 400, 0, 1)),
    )
    discharge = 10 * np.diff(stream[mesh.edges]).T
    faces = np.zeros(len(mesh.faces))
    variables = mesh_files.dflow(
        mesh, [0.0], faces - 2, faces[None], discharge, discharge[0] != 0, (mesh.along[mesh.edges] == 1640).all(1)
    )
    write(sim.folder / "map.nc", variables)
    return mesh, water.sum() * 800


@pytest.mark.parametrize("degrees", [0, 27, 45])
def test_a_narrow_channel_carries_its_discharge_and_a_thin_dam_holds(sim, degrees):
    mesh, volume = channel_and_dam(sim, degrees)
    diffusion = "species.patch.diffusivity=0.1"
    result = release(sim, mesh, 200, 200, diffusion, "time.duration=60000", "time.step=150", "parameters.radius=100")
    assert "corrected" not in sim.printed
    assert masses(result, "uniform")[0].sum() == pytest.approx(volume)
    assert np.nanmax(np.abs(result["uniform"][:] - 1)) < 1e-9
    x, y = np.meshgrid(result["x"][:], result["y"][:])
    along, patch = ((x + 1j * y) / mesh.turn).real, masses(result)
    assert patch[-1][along < 1000].sum() < 0.2 * patch[0].sum()
    assert patch[-1][along > 1720].sum() < 1e-30


def without(*names):
    return lambda variables: {name: value for name, value in variables.items() if name not in names}


def with_levels(dimension, kept):
    def cut(dimensions, values, *attributes):
        index = tuple(kept if name == dimension else slice(None) for name in dimensions.split())
        return dimensions, np.asarray(values)[index], *attributes

    return lambda variables: {name: cut(*variable) for name, variable in variables.items()}


@pytest.mark.parametrize(
    ("model", "change", "message"),
    [
        ("fvcom", without("zeta"), "lacks 'zeta'"),
        ("fvcom", without("nv"), "lacks 'nv'"),
        ("fvcom", with_levels("siglay", slice(2, None)), "does not show that the surface is among them"),
        ("fvcom", with_levels("node", slice(100)), "names nodes beyond the 100"),
        ("schism", without("zCoordinates"), "lacks 'zCoordinates'"),
        ("schism", with_levels("nSCHISM_vgrid_layers", slice(-1)), "lacks the one at the surface"),
        ("dflow", without("mesh2d_q1"), "lacks the currents 'mesh2d_ucx'"),
        ("dflow", without("mesh2d_interface_z"), "say where its layers lie"),
    ],
)
def test_a_file_is_refused_by_what_it_lacks(sim, model, change, message):
    write(sim.folder / "flow.nc", change(getattr(Bay(), model)()))
    assert message in sim.refusal(RELEASE)


def assert_follows(sim, path, place, lon, lat, velocity, *settings):
    """The patch starts with the mean of the file's currents over it."""
    result = sim.run(
        ON_EARTH, f'flow.file="{path}"', f"parameters.x0={place[0]}", f"parameters.y0={place[1]}", *settings
    )
    assert np.nanmax(np.abs(result["uniform"][:] - 1)) < 1e-9
    weights = np.exp(-((lon - place[0]) ** 2 + (lat - place[1]) ** 2) / 0.003**2)
    step = 111195 * (centre(result, -1, ["lon", "lat"]) - centre(result, 0, ["lon", "lat"]))
    moved = step.real * np.cos(np.radians(place[1])) + 1j * step.imag
    assert moved == pytest.approx(100 * np.average(velocity, weights=weights), rel=0.15)
    return result


def test_a_patch_follows_fvcom_in_san_francisco_bay(sim, models):
    with netCDF4.Dataset(models / "sfbofs_fvcom.nc") as file:
        lon, lat, velocity = file["lonc"][:] - 360, file["latc"][:], (file["u"][3] + 1j * file["v"][3]).mean(0)
    start = "time.start=2024-05-23T03:00:00Z"
    assert_conserves(assert_follows(sim, models / "sfbofs_fvcom.nc", (-122.485, 37.872), lon, lat, velocity, start))


def test_a_patch_follows_the_surface_of_selfe_in_the_columbia_river(sim, models):
    with netCDF4.Dataset(models / "creofs_selfe.nc") as file:
        lon, lat, velocity = file["lon"][:], file["lat"][:], file["u"][0, -1] + 1j * file["v"][0, -1]
    assert_follows(sim, models / "creofs_selfe.nc", (-123.8, 46.22), lon, lat, velocity, "grid.thickness=1")
