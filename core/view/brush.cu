#include "core/config/look.hpp"
#include "core/device/launch.hpp"
#include "core/view/brush.hpp"
#include "core/view/model_planes.hpp"
#include "core/view/snapshots.hpp"

namespace sim {
namespace work {

struct Dab {
    struct Result {
        double mass = 0;
        SIM_POINT void merge(const Result& other) { mass += other.mass; }
    };

    Store state;
    Geometry geometry;
    bool doubles;
    const double* position[3];
    Cell middle;
    double per_radius[3], concentration;

    template <class Real> SIM_POINT double add(Cell at, double gain) const {
        const Real before = state.read<Real>(at), after = before + static_cast<Real>(gain);
        state.write(at, after);
        return static_cast<double>(after - before) * geometry.volume.load<Real>(at);
    }

    SIM_POINT void operator()(Result& result, Cell at) const {
        double inside = 1;
        for (int axis = 0; axis < geometry.domain.dimensions; ++axis) {
            const double way =
                (position[axis][2 * at[axis] + 1] - position[axis][2 * middle[axis] + 1]) * per_radius[axis];
            inside -= way * way;
        }
        if (inside <= 0 || !geometry.is_fluid(at)) return;
        const double gain = concentration * inside * inside;
        result.mass += doubles ? add<double>(at, gain) : add<float>(at, gain);
    }
};

} // namespace work

namespace {

/// Replaces the height of a dab and its radius with the numbers of layers.
void find_layers(Engine& engine, Cell foot, graphics::Dab& dab) {
    Workspace& workspace = engine.workspace();
    const Box box{foot, {foot.x + 1, foot.y + 1, workspace.layout.domain.cells.z}};
    const auto count = static_cast<std::size_t>(box.count());
    const Memory room = workspace.device.allocate(2 * count * sizeof(double));
    present_heights(engine, box, room.get());
    std::vector<double> values = workspace.device.download<double>(room.get(), 2 * count);
    const LayerHeights heights{{{.array = packed_array(values.data(), box, sizeof(double))}, true},
                               {{.array = packed_array(&values[count], box, sizeof(double))}, true}};
    const LayerHeights::Column column = heights.column(workspace.coefficients.land().cells(), foot);
    const double middle = height_of(dab.level, dab.at[2], column.bed, column.surface);
    const auto layer_at = [&](double height) { return heights.layer_at(column, foot, height, false); };
    dab.at[2] = layer_at(middle);
    dab.radius[2] = (layer_at(middle + dab.radius[2]) - layer_at(middle - dab.radius[2])) / 2;
}

} // namespace

std::optional<graphics::Dab> on_the_grid(Engine& engine, graphics::Dab dab) {
    const graphics::Scene& scene = engine.config().scene;
    if (!scene.columns) return dab;
    const ColumnPlace place = columns_of({.axes = {-1, -1}, .place = dab.at}, scene)[0];
    if (std::isnan(place[0])) return std::nullopt;
    Cell foot{0, 0, 0};
    for (const int n : {0, 1}) {
        const Axis& axis = engine.model().grid.axis(n);
        foot = foot.with(n, std::min(static_cast<int>(place[n]), axis.cells() - 1));
        dab.at[n] = axis.centre(foot[n]);
        const auto [from, to] = scene.axes[n].range();
        dab.radius[n] *= axis.extent() / axis.cells() * scene.axes[n].cells() / (to - from);
    }
    if (scene.layers > 0 && dab.level != graphics::Level::layer) find_layers(engine, foot, dab);
    return dab;
}

double release(Workspace& workspace, const graphics::Dab& dab) {
    const Model& model = workspace.model;
    work::Dab work{.state = workspace.state.present(dab.species),
                   .geometry = workspace.coefficients.geometry(dab.species),
                   .doubles = model.doubles,
                   .concentration = dab.concentration};
    Box box{{0, 0, 0}, {1, 1, 1}};
    for (int n = 0; const graphics::Axis& axis : axes_to_show(model.grid)) {
        const int middle = axis.cell_at(dab.at[n]);
        work.position[n] = workspace.arguments().inputs.position[n];
        work.middle = work.middle.with(n, middle);
        work.per_radius[n] = dab.radius[n] > 0 ? 1 / dab.radius[n] : 0;
        box = box.with(n, axis.cell_at(axis.centre(middle) - dab.radius[n]),
                       axis.cell_at(axis.centre(middle) + dab.radius[n]) + 1);
        ++n;
    }
    const double sorbed = workspace.sorption.mass(dab.species), dissolved = reduce(workspace.device, box, work).mass;
    const double mass = dissolved + (workspace.sorption.mass(dab.species) - sorbed);
    workspace.sums.book_source(dab.species, mass);
    return mass * model.metrics->reference_volume();
}

} // namespace sim
