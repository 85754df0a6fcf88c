#include "core/flow_models/flow_model.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

namespace sim {
namespace {

std::vector<const FlowReader*>& readers() {
    static std::vector<const FlowReader*> all;
    return all;
}

/// Returns the edges of the cells along an axis if they lie in straight rows that ascend along it, and else nothing.
std::vector<double> straight_edges(const Curvilinear::Cells& cells, std::size_t axis) {
    const auto columns = static_cast<std::size_t>(cells.columns), stride = axis == 0 ? 1 : columns;
    if (!cells.is_in_a_plane || cells.widths.empty()) return {};
    std::vector<double> edges{cells.centres[0][axis] - cells.widths[0][axis] / 2};
    for (int n = 0; n < (axis == 0 ? cells.columns : cells.rows); ++n)
        edges.push_back(edges.back() + cells.widths[n * stride][axis]);
    for (std::size_t n = 0; n < cells.centres.size(); ++n) {
        const std::size_t index = axis == 0 ? n % columns : n / columns;
        const double width = edges[index + 1] - edges[index];
        if (!(std::abs(cells.centres[n][axis] - edges[index] - width / 2) < 0.01 * width &&
              std::abs(cells.widths[n][axis] - width) < 1e-6 * width))
            return {};
    }
    return edges;
}

/// A file that keeps only every second point still has the model's own widths, and no longer has its faces.
void refuse_thinned_cells(const Curvilinear::Cells& cells) {
    const auto middle = static_cast<std::size_t>(cells.rows / 2 * Index{cells.columns} + cells.columns / 2);
    for (std::size_t axis = 0; axis < 2 && !cells.widths.empty(); ++axis) {
        if ((axis == 0 ? cells.columns : cells.rows) < 2) continue;
        const std::size_t before = middle - (axis == 0 ? 1 : cells.columns);
        const Pair from = cells.centres[before], to = cells.centres[middle];
        const double apart =
                         cells.is_in_a_plane ? std::hypot(to[0] - from[0], to[1] - from[1]) : chord_between(from, to),
                     width = std::midpoint(cells.widths[before][axis], cells.widths[middle][axis]);
        if (const double stride = std::round(apart / width);
            stride > 1 && stride < 100 && std::abs(apart / width / stride - 1) < 0.1)
            throw DataError(fmt::format("its {} are {:.4g} m apart and only {:.4g} m wide, so some have been left out",
                                        axis == 0 ? "columns" : "rows", apart, width),
                            "use a file with all the points of its area");
    }
}

} // namespace

std::vector<std::size_t> spread_records(std::size_t records, std::size_t most) {
    std::vector<std::size_t> chosen;
    for (std::size_t n = 0; n < std::min(records, most); ++n) {
        const auto place = static_cast<double>(n) + std::fmod(static_cast<double>(n * n) * std::numbers::phi, 1);
        chosen.push_back(records <= most ? n : static_cast<std::size_t>(place * static_cast<double>(records)) / most);
    }
    return chosen;
}

std::vector<double> moments_of(const Dataset& data) {
    std::vector<double> moments = data.times.empty() && data.only_time ? std::vector{*data.only_time} : data.times;
    for (std::size_t n = 0; n < std::min(moments.size(), data.ends.size()); ++n)
        moments[n] = std::midpoint(moments[n], data.ends[n]);
    return moments;
}

std::shared_ptr<const Curvilinear> curvilinear_of(Curvilinear::Cells cells) {
    try {
        return std::make_shared<Curvilinear>(std::move(cells));
    } catch (const std::invalid_argument& error) {
        throw DataError(error.what(), "");
    }
}

Block FlowModel::package_flow(std::size_t /*package*/, bool /*taken*/, std::size_t /*record*/, const Box& box) {
    return Block::of(box, [](Cell) { return 0.0; });
}

void FlowModel::take_times(const Dataset& data) {
    times = moments_of(data);
    if (times.empty()) times = {0};
    dated = data.dated;
    span = data.ends.empty() ? Pair{times.front(), times.back()} : Pair{data.times.front(), data.ends.back()};
    for (const std::string& warning : data.warnings) notes.push_back("It " + warning + ".");
}

void FlowModel::check_times(const Dataset& data, const std::string& called) const {
    const bool is_constant = data.times.empty() && !data.only_time;
    const auto is_near = [](double a, double b) { return std::abs(a - b) < 1e-3; };
    if (!is_constant && !std::ranges::equal(moments_of(data), times, is_near))
        throw DataError(fmt::format("the {} records of '{}' are not at the times of the flow's {}", data.records(),
                                    called, times.size()),
                        "list the files of the same period for each variable");
}

void FlowModel::take_cells(Curvilinear::Cells given) {
    refuse_thinned_cells(given);
    const std::vector<double> x = straight_edges(given, 0), y = straight_edges(given, 1);
    if (!x.empty() && !y.empty()) {
        axes = {Axis::from_edges(Direction::east, false, x), Axis::from_edges(Direction::north, false, y)};
        return;
    }
    projection = curvilinear = curvilinear_of(std::move(given));
    axes = {curvilinear->axis(0), curvilinear->axis(1)};
}

FlowReader::FlowReader(std::string_view for_models, Scope of, decltype(open) opens)
    : models(for_models), scope(of), open(opens) {
    const auto order = [](const FlowReader* reader) { return std::pair(reader->scope, reader->models); };
    readers().insert(std::ranges::upper_bound(readers(), order(this), {}, order), this);
}

std::unique_ptr<FlowModel> open_flow_model(const std::shared_ptr<const ModelFiles>& files,
                                           std::optional<FlowReader::Scope> only) {
    try {
        for (const FlowReader* reader : readers())
            if (std::unique_ptr<FlowModel> model = only && only != reader->scope ? nullptr : reader->open(files))
                return model;
    } catch (const netcdf::Error& error) {
        throw DataError(error.what(), "");
    }
    return nullptr;
}

std::string known_flow_models() {
    std::vector<std::string_view> names;
    for (const FlowReader* reader : readers()) names.push_back(reader->models);
    return fmt::format("{}", fmt::join(names, ", "));
}

} // namespace sim
