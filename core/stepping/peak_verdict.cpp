#include "core/stepping/peak_verdict.hpp"

#include "core/model/schedule.hpp"
#include "core/runtime/variance.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace sim {
namespace {

constexpr double least_share_kept = 0.8;

/// The largest value of a species. Each `share_kept` estimates what the grid has left of its true height.
class Peak {
public:
    Peak(const Workspace& workspace, int species)
        : extremes(extremes_of(workspace, species)), workspace_(workspace), model_(workspace.model), species_(species) {
    }

    const Extremes extremes;

    PeakWidth width(int axis) const {
        return width_of_peak(workspace_, species_, axis, extremes.most_at, (extremes.most + extremes.mean()) / 2);
    }

    /// Returns the cell of a point source that is still releasing in or beside the peak.
    std::optional<Cell> outfall() const {
        for (const Source& source : model_.sources) {
            if (source.species != species_ || source.kind != Source::Kind::rate || source.start >= model_.timing.end ||
                !has_come(model_.timing.end, source.end))
                continue;
            const std::optional<Cell> cell = cell_of(source, model_.grid);
            if (cell && std::max({cells_from(*cell, 0), cells_from(*cell, 1), cells_from(*cell, 2)}) <= 1) return cell;
        }
        return std::nullopt;
    }

    // The height of a Gaussian is inversely proportional to its σ along each axis. The cells add to σ² by themselves:
    // 1/12 for holding means, and 1/6 for sharing a point release among them. A limiter adds about 1/5 more in the
    // first steps of such a release, before any sample. A scheme of higher order mixes most where it clips the peak, so
    // that loses about twice what the mean widening would take.
    double share_kept_by_a_hill(int axis, double width, Widening measured) const {
        constexpr double sigmas_in_a_width = 2.355, imperceptible = 1e-3;
        const bool has_a_point_source = std::ranges::any_of(model_.sources, [&](const Source& source) {
            return source.species == species_ && source.at && source.start < model_.timing.end;
        });
        const double numerical = std::max(measured.numerical, 0.0), sigma = width / sigmas_in_a_width;
        const double of_a_point = 1.0 / 6 + (numerical > imperceptible ? 0.2 : 0);
        const Widening widening{(model_.advection.module->radius > 1 ? 2 : 1) * numerical + 1.0 / 12 +
                                    (has_a_point_source ? of_a_point : 0),
                                measured.physical};
        const double top = std::min(top_of_a_parabola(axis), std::exp(1 / (8 * sigma * sigma))); // a plateau has none
        return std::sqrt(1 - widening.numerical / std::max(sigma * sigma, widening.total())) / top;
    }

    // On one axis an outfall has a finite cusp, from which the values fall exponentially. That flank is followed back
    // with the gentler of two slopes, since a tributary or a young front would steepen one. They are those of the cells
    // 2 to 4 from the source, which do not share it, or of the last three before a side or land.
    double share_kept_by_a_cusp(int axis, Cell source) const {
        const auto plume = [&](int cells) { return std::fmax(height(source.moved(axis, cells)), 0); };
        const int downstream = plume(1) + plume(2) >= plume(-1) + plume(-2) ? 1 : -1;
        const auto at = [&](int cells) { return height(source.moved(axis, downstream * cells)); };
        int first = 2;
        while (first > 0 && std::isnan(at(first + 2))) --first;
        const double near = at(first), middle = at(first + 1), far = at(first + 2);
        const double fall = std::min(near / middle, middle / far);
        const bool is_a_front = middle / far > std::pow(near / middle, 2);
        if (!(fall > 1) || is_a_front || far < trace_share) return 1;
        return 1 / (near * std::pow(fall, first + 0.25)); // the source may lie anywhere in its cell
    }

private:
    int cells_from(Cell cell, int axis) const {
        const Domain& domain = workspace_.layout.domain;
        const int apart = std::abs(cell[axis] - extremes.most_at[axis]);
        return domain.wraps(axis) ? std::min(apart, domain.cells[axis] - apart) : apart;
    }

    /// As a share of the peak's. It is NaN outside the fluid.
    double height(Cell at) const {
        return (value_in(workspace_, species_, at) - extremes.least) / (extremes.most - extremes.least);
    }

    /// The top lies between the cells' centres, and so is higher than any of them.
    double top_of_a_parabola(int axis) const {
        const double below = height(extremes.most_at.moved(axis, -1)), above = height(extremes.most_at.moved(axis, 1));
        return below + above < 2 ? 1 + (above - below) * (above - below) / (8 * (2 - below - above)) : 1;
    }

    const Workspace& workspace_;
    const Model& model_;
    int species_;
};

} // namespace

std::string why_the_grid_sets_the_peak(const Workspace& workspace, int species, const MixingSums& sums,
                                       bool is_measured) {
    constexpr int most_tanks = 3; // so few cells stand for stirred tanks or mixed layers, and resolve nothing
    const Model& model = workspace.model;
    const Peak peak(workspace, species);
    const double range = peak.extremes.most - peak.extremes.least, round_off = model.doubles ? 1e-8 : 1e-4;
    if (!peak.extremes.is_a_peak() || model.has_a_hold(species) || range <= trace_share * sums.range ||
        range <= round_off * peak.extremes.most)
        return {};

    double kept = 1;
    std::vector<int> bounded_axes;
    for (int axis = 0; axis < model.grid.dimensions(); ++axis) {
        if (workspace.layout.domain.cells[axis] <= most_tanks) continue;
        const PeakWidth width = peak.width(axis);
        if (width.cells == 0) continue;
        if (width.cells <= 2)
            return fmt::format("it is no more than two cells wide along {}", model.grid.axis(axis).name());
        kept *= peak.share_kept_by_a_hill(axis, width.interpolated, sums.by_axis[axis]);
        bounded_axes.push_back(axis);
    }
    if (const std::optional<Cell> source = peak.outfall(); source && !bounded_axes.empty()) {
        if (bounded_axes.size() > 1) return "it lies at a point source, where smaller cells give ever higher values";
        if (peak.share_kept_by_a_cusp(bounded_axes[0], *source) >= least_share_kept) return {};
        return "it lies at a point source, and falls away from there within a few cells";
    }
    if (kept >= least_share_kept) return {};
    return is_measured ? "numerical mixing has lowered it by about a fifth or more" : "it is only a few cells wide";
}

} // namespace sim
