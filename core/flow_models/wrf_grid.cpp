// WRF's cells are DX by DY on a map of a sphere. A length on the ground is that on the map over the map factor. The
// attributes give the projection, and XLONG and XLAT give the place on it, which holds for nests and subsets too.
#include "core/flow_models/wrf_grid.hpp"

#include <fmt/format.h>

namespace sim {
namespace {

/// The values of MAP_PROJ.
struct WrfMap {
    static constexpr double none = 0, lambert = 1, polar = 2, mercator = 3;
};

struct WrfPositions {
    Block longitude, latitude;

    Pair operator()(Cell at) const { return {longitude(at), latitude(at)}; }
    Cell middle() const { return {longitude.box.end.x / 2, longitude.box.end.y / 2, 0}; }
    double distance(Cell from, Cell to) const { return chord_between((*this)(from), (*this)(to)); }
};

/// Returns an empty block if the files have none of these map factors on `points`.
Block wrf_map_factor(const ModelFiles& files, std::initializer_list<const char*> names, Cell points) {
    for (const char* name : names) {
        Block factor = files.has(name) ? files.constant(name, "") : Block{};
        if (factor.box.end == points.with(2, 1) && factor({points.x / 2, points.y / 2, 0}) > 0) return factor;
    }
    return {};
}

/// An idealised run has no projection, and unless it is global, it has no map factor other than 1.
bool wrf_lies_in_a_plane(const ModelFiles& files, Cell points) {
    return wrf_setting(files, "MAP_PROJ") == WrfMap::none &&
           std::ranges::all_of(wrf_map_factor(files, {"MAPFAC_MX", "MAPFAC_M"}, points).values,
                               [](double factor) { return factor == 1; });
}

WrfPositions wrf_positions(const ModelFiles& files, Cell points) {
    const auto read = [&](const char* name) {
        const ModelVariable stored = files.open(name, "the positions of its cells");
        if (stored.shape() != points.with(2, 1))
            throw DataError(fmt::format("its '{}' does not lie on the grid of its winds", name),
                            "list the files of one domain, cut to the same area");
        return stored.read_all();
    };
    return {read("XLONG"), read("XLAT")};
}

/// Returns null unless the attributes describe one of the three conformal projections.
std::shared_ptr<const Projection> wrf_projection(const ModelFiles& files, Pair middle) {
    const double kind = wrf_setting(files, "MAP_PROJ"), meridian = wrf_setting(files, "STAND_LON"),
                 first = wrf_setting(files, "TRUELAT1"), second = wrf_setting(files, "TRUELAT2"),
                 origin = wrf_setting(files, "MOAD_CEN_LAT");
    std::string definition;
    if (kind == WrfMap::lambert) // WRF takes a tangent cone if the two latitudes are close, or the second is unset
        definition = fmt::format("lcc +lat_1={:.7g} +lat_2={:.7g} +lat_0={:.7g} +lon_0={:.7g}", first,
                                 std::abs(second - first) > 0.1 && std::abs(second) <= 90 ? second : first,
                                 std::isnan(origin) ? first : origin, meridian);
    if (kind == WrfMap::polar)
        definition = fmt::format("stere +lat_0={} +lat_ts={:.7g} +lon_0={:.7g}", first < 0 ? -90 : 90, first, meridian);
    if (kind == WrfMap::mercator) // its meridian is arbitrary, and must keep the map's seam off the grid
        definition = fmt::format("merc +lat_ts={:.7g} +lon_0={:.7g}", first,
                                 std::abs(std::remainder(meridian - middle[0], 360)) < 45 ? meridian : middle[0]);
    try {
        return definition.empty() ? nullptr : Projection::defined_by("+proj=" + definition + " +R=6370000");
    } catch (const std::invalid_argument&) {
        return nullptr;
    }
}

/// Returns even axes if `to_map` puts a lattice of the positions within `slack` of the centres of their cells.
template <class ToMap>
std::optional<std::array<Axis, 2>> wrf_even_axes(const WrfPositions& positions, ToMap to_map, Pair step, double slack,
                                                 bool in_degrees) {
    constexpr int lattice = 16;
    const Cell points = positions.longitude.box.end;
    std::array<std::vector<double>, 2> first_edges;
    cpu::each_cell({{0, 0, 0}, {lattice + 1, lattice + 1, 1}}, [&](Cell node) {
        const Cell at{node.x * (points.x - 1) / lattice, node.y * (points.y - 1) / lattice, 0};
        const Pair map = to_map(at);
        for (const int axis : {0, 1}) first_edges[axis].push_back(map[axis] - (at[axis] + 0.5) * step[axis]);
    });
    std::array<Axis, 2> axes;
    for (const int axis : {0, 1}) {
        double first = 0;
        for (const double edge : first_edges[axis]) first += edge / static_cast<double>(first_edges[axis].size());
        const auto agrees = [&](double edge) { return std::abs(edge - first) < slack; };
        if (!(step[axis] > 0) || !std::ranges::all_of(first_edges[axis], agrees)) return std::nullopt;
        axes[axis] = Axis::even(static_cast<Direction>(axis), in_degrees, first, first + points[axis] * step[axis],
                                points[axis]);
    }
    return axes;
}

/// Returns axes of longitude and latitude if the rows are parallels and the columns meridians, evenly spaced.
std::optional<std::array<Axis, 2>> wrf_spherical_axes(const WrfPositions& positions) {
    const Cell last = positions.longitude.box.end.moved(0, -1).moved(1, -1);
    const Pair corner = positions({0, 0, 0});
    const auto unwrapped = [&](Cell at) {
        return Pair{corner[0] + std::fmod(positions(at)[0] - corner[0] + 720.001, 360) - 0.001, positions(at)[1]};
    };
    const Pair step{(unwrapped(last)[0] - corner[0]) / last.x, (unwrapped(last)[1] - corner[1]) / last.y};
    auto axes = wrf_even_axes(positions, unwrapped, step, 0.01 * step[1], true);
    if (axes && std::abs((*axes)[0].extent() - 360) < 0.01 * step[0]) {
        const auto [south, north] = (*axes)[1].range();
        const double west = (*axes)[0].edge(0);
        axes = {Axis::even(Direction::east, true, west, west + 360, last.x + 1),
                Axis::even(Direction::north, true, std::max(south, -90.0), std::min(north, 90.0), last.y + 1)};
    }
    return axes;
}

std::shared_ptr<const Curvilinear> wrf_curvilinear(const ModelFiles& files, const WrfPositions& positions, Pair step) {
    const Box all = positions.longitude.box;
    const std::array factors{wrf_map_factor(files, {"MAPFAC_MX", "MAPFAC_M"}, all.end),
                             wrf_map_factor(files, {"MAPFAC_MY", "MAPFAC_M"}, all.end)};
    const bool has_widths = !factors[0].values.empty() && !factors[1].values.empty() && step[0] > 0 && step[1] > 0;
    Curvilinear::Cells cells{all.size(0), all.size(1)};
    cpu::each_cell(all, [&](Cell at) {
        cells.centres.push_back(positions(at));
        if (has_widths) cells.widths.push_back({step[0] / factors[0](at), step[1] / factors[1](at)});
    });
    return curvilinear_of(std::move(cells));
}

/// In a file that keeps only every second point, the winds no longer lie on the faces of the cells.
void refuse_thinned_wrf(const ModelFiles& files, const WrfPositions& positions, double step) {
    const Block factor = wrf_map_factor(files, {"MAPFAC_MY", "MAPFAC_M"}, positions.longitude.box.end);
    const Cell middle = positions.middle();
    if (factor.values.empty() || middle.y == 0) return;
    const double apart = positions.distance(middle.moved(1, -1), middle), expected = step / factor(middle);
    if (std::abs(apart / expected - 1) > 0.3)
        throw DataError(fmt::format("its rows are {:.0f} m apart, and its DY makes that {:.0f} m", apart, expected),
                        "use a file with all the points of its area");
}

} // namespace

double wrf_setting(const ModelFiles& files, const char* attribute) {
    const std::vector<double> values = files.numbers(attribute);
    return values.empty() ? std::nan("") : values[0];
}

WrfGrid::WrfGrid(const ModelFiles& files, Cell points) {
    const Pair step{wrf_setting(files, "DX"), wrf_setting(files, "DY")};
    if (wrf_lies_in_a_plane(files, points)) {
        if (!(step[0] > 0 && step[1] > 0))
            throw DataError("it lacks the attributes 'DX' and 'DY', the size of its cells",
                            "keep the global attributes of the model's output");
        for (const int axis : {0, 1}) {
            axes[axis] = Axis::even(static_cast<Direction>(axis), false, 0, points[axis] * step[axis], points[axis]);
            face_lengths[axis] = {{{0, 0, 0}, {1, 1, 1}}, {step[1 - axis]}};
        }
        return;
    }

    const WrfPositions positions = wrf_positions(files, points);
    projection = wrf_projection(files, positions(positions.middle()));
    const double slack = std::max(0.02 * step[0], 20.0); // WRF computes its positions in single precision
    const auto on_the_map = [&](Cell at) { return projection->to_map(positions(at)); };
    auto even = projection ? wrf_even_axes(positions, on_the_map, step, slack, false) : std::nullopt;
    if (!even) {
        refuse_thinned_wrf(files, positions, step[1]);
        even = wrf_spherical_axes(positions);
        projection = curvilinear = even ? nullptr : wrf_curvilinear(files, positions, step);
    }
    axes = even ? *even : std::array{curvilinear->axis(0), curvilinear->axis(1)};

    const std::array factors{wrf_map_factor(files, {"MAPFAC_UY", "MAPFAC_U"}, points.moved(0, 1)),
                             wrf_map_factor(files, {"MAPFAC_VX", "MAPFAC_V"}, points.moved(1, 1))};
    for (const int axis : {0, 1})
        face_lengths[axis] = Block::of({{0, 0, 0}, points.moved(axis, 1).with(2, 1)}, [&](Cell face) {
            const Axis& along = axes[1 - axis];
            Pair map{axes[0].centre(face.x), axes[1].centre(face.y)};
            map[axis] = axes[axis].edge(face[axis]);
            if (!projection) return along.size(1) * along.metres_in_a_unit(map[1]);
            if (curvilinear) return along.size(1) * curvilinear->stretch_at(map)[1 - axis];
            if (!factors[axis].values.empty()) return along.size(1) / factors[axis](face);
            const Pair unit_step = projection->frame_at(map).x; // a conformal map has one scale for both axes
            return along.size(1) * std::hypot(unit_step[0], unit_step[1]);
        });
    follow_nest(files, positions({0, 0, 0}));
}

void WrfGrid::follow_nest(const ModelFiles& files, Pair first_corner) {
    const ModelVariable longitude = files.open("XLONG", ""), latitude = files.open("XLAT", "");
    const Box all{{0, 0, 0}, {axes[0].cells(), axes[1].cells(), 1}}, corner{{0, 0, 0}, {1, 1, 1}};
    const auto refusal = [](const char* reason) {
        return DataError(fmt::format("it is a moving nest {}", reason),
                         "use the output of a domain that stays in place, such as the nest's parent");
    };
    const auto on_the_map = [&](Pair place) { return projection ? projection->to_map(place) : place; };
    Box shared = all;
    std::vector<Cell> shifts(longitude.data().records());
    for (std::size_t record = 1; record < shifts.size(); ++record) {
        const Pair from = on_the_map(first_corner),
                   to = on_the_map({longitude.read(record, corner).values[0], latitude.read(record, corner).values[0]});
        for (const int axis : {0, 1}) {
            const double cells = (to[axis] - from[axis]) / axes[axis].size(1);
            if (!(std::abs(std::remainder(cells, 1)) < 0.1 && std::abs(cells) < 1e6))
                throw refusal("whose cells do not coincide from record to record");
            shifts[record] = shifts[record].with(axis, static_cast<int>(std::lround(cells)));
        }
        shared = shared.within(all.moved(0, shifts[record].x).moved(1, shifts[record].y));
    }
    if (shared.count() == all.count()) return;
    if (curvilinear) throw refusal("on a curvilinear grid");
    if (std::min(shared.size(0), shared.size(1)) < 2) throw refusal("that covers no area throughout");
    for (const Cell shift : shifts) first_points.push_back({shared.begin.x - shift.x, shared.begin.y - shift.y, 0});
    for (const int axis : {0, 1}) {
        const Axis whole = axes[axis];
        axes[axis] = Axis::even(whole.direction, whole.in_degrees, whole.edge(shared.begin[axis]),
                                whole.edge(shared.end[axis]), shared.size(axis));
        face_lengths[axis].box = face_lengths[axis].box.moved(0, -shared.begin.x).moved(1, -shared.begin.y);
    }
}

} // namespace sim
