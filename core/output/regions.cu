#include "core/device/launch.hpp"
#include "core/output/regions.hpp"

namespace sim {
namespace work {

struct RegionSums {
    double mass = 0, volume = 0, area_above = 0, most = -infinity;

    SIM_POINT void merge(const RegionSums& other) {
        *this = {mass + other.mass, volume + other.volume, area_above + other.area_above, point::max(most, other.most)};
    }
};

/// It takes a whole column in each call, so that the column's area counts once.
template <class Real> struct SumRegion {
    using Result = RegionSums;
    Store values;
    Product volume;
    Box hull;
    int vertical; ///< the axis, or -1
    Array inside, footprint, depth;
    double dry_depth, threshold;

    SIM_POINT void operator()(Result& sums, Cell column) const {
        bool is_above = false;
        for (int up = 0; up < (vertical < 0 ? 1 : hull.size(vertical)); ++up) {
            const Cell at = vertical < 0 ? column : column.moved(vertical, up);
            if (*inside.address<unsigned char>(at) == 0) continue;
            const double c = values.read<Real>(at), capacity = volume.load<Real>(at);
            sums.mass += c * capacity;
            sums.volume += capacity;
            if (depth.origin != nullptr && depth.load<double>(at) <= dry_depth) continue;
            sums.most = point::max(sums.most, c);
            is_above |= c > threshold;
        }
        if (is_above) sums.area_above += footprint.load<double>(column);
    }
};

} // namespace work

namespace {

Box lowest_layer(const Box& box, int vertical) {
    return vertical < 0 || box.count() == 0 ? box : box.with(vertical, box.begin[vertical], box.begin[vertical] + 1);
}

std::vector<double> footprints(const Grid& grid, const Box& layer) {
    std::vector<double> areas;
    for (int y = layer.begin.y; y < layer.end.y; ++y)
        for (int x = layer.begin.x; double area : grid.ground_areas(layer.begin.x, layer.end.x, y)) {
            const Cell at{x++, y, 0};
            for (int axis = 0; axis < grid.dimensions(); ++axis)
                if (axis != grid.vertical_axis()) area *= grid.volume_factor(axis, at[axis]);
            areas.push_back(area);
        }
    return areas;
}

} // namespace

Regions::Regions(Workspace& workspace) : workspace_(workspace) {
    for (std::size_t n = 0; n < workspace.model.regions.size(); ++n) parts_.push_back(part_of(n));
}

Regions::Part Regions::part_of(std::size_t number) const {
    const Coefficients& coefficients = workspace_.coefficients;
    const Grid& grid = workspace_.model.grid;
    std::vector<Cell> cells;
    Hull hull;
    coefficients.each_value(workspace_.equations.named_regions[number], workspace_.layout.domain.box(),
                            [&](Cell at, double value) {
                                if (!(value > 0) || !coefficients.land().is_fluid(at)) return;
                                cells.push_back(at);
                                hull.add(at);
                            });
    if (!workspace_.communicator.any(!cells.empty()))
        workspace_.model.regions[number].inside.origin.reject("holds the centre of no fluid cell",
                                                              "widen it, or refine the grid");
    if (cells.empty()) return {};

    std::vector<unsigned char> inside(static_cast<std::size_t>(hull.box.count()));
    for (const Cell at : cells) inside[static_cast<std::size_t>(hull.box.rank(at))] = 1;
    const Box layer = lowest_layer(hull.box, grid.vertical_axis());
    return {hull.box, packed_array(workspace_.subdomain.keep(inside), hull.box, 1),
            packed_array(workspace_.subdomain.keep(footprints(grid, layer)), layer, sizeof(double))};
}

void Regions::read(std::vector<double>& values) const {
    const Model& model = workspace_.model;
    const WaterFormulas& water = workspace_.equations.water;
    const int vertical = model.grid.vertical_axis(), species = workspace_.state.species();
    const bool may_dry = model.treatment.changes_volumes();
    const Array depth = workspace_.coefficients.array(may_dry ? water.depth.now : -1).array;
    const double dry_depth = may_dry ? WaterFormulas::wet_over_dry * model.graph.input_value(water.least_depth) : 0;
    const auto sum = [&](const Part& part, const Store& store, int s, double threshold) {
        const auto in = [&]<class Real>(Real /*precision*/) {
            return reduce(workspace_.device, lowest_layer(part.hull, vertical),
                          work::SumRegion<Real>{store, workspace_.coefficients.geometry(s).volume, part.hull, vertical,
                                                part.inside, part.footprint, depth, dry_depth, threshold});
        };
        return workspace_.communicator.all_reduce(model.doubles ? in(0.0) : in(0.0F));
    };

    std::vector<std::vector<double>> by_region(parts_.size());
    for (int s = 0; s < species && !parts_.empty(); ++s) {
        const Store& state = workspace_.state.present(s);
        const std::optional<Store> sorbed = workspace_.sorption.sorbed(s);
        const std::vector<double>& thresholds = model.species[s].thresholds;
        for (std::size_t n = 0; n < parts_.size(); ++n) {
            const work::RegionSums sums = sum(parts_[n], state, s, thresholds.empty() ? infinity : thresholds[0]);
            const double mass = sums.mass + (sorbed ? sum(parts_[n], *sorbed, s, infinity).mass : 0);
            const bool is_dry = sums.most == -infinity;
            std::vector<double>& own = by_region[n];
            own.insert(own.end(), {mass * model.metrics->reference_volume(),
                                   is_dry ? std::nan("") : sums.mass / sums.volume, is_dry ? std::nan("") : sums.most});
            for (std::size_t level = 0; level < thresholds.size(); ++level)
                own.push_back(level == 0 ? sums.area_above : sum(parts_[n], state, s, thresholds[level]).area_above);
        }
    }
    for (const std::vector<double>& own : by_region) values.insert(values.end(), own.begin(), own.end());
}

} // namespace sim
