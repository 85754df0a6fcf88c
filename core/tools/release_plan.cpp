#include "core/tools/release_plan.hpp"

#include "core/balancing/coast.hpp"
#include "core/flow_models/flow_model.hpp"
#include "core/tools/config_text.hpp"

#include <fmt/ranges.h>

namespace sim {
namespace {

constexpr int most_cells_crossed = 20;

Box columns_round(const Currents& currents, int cells) {
    const Cell at = currents.release;
    return Box{at, {at.x + 1, at.y + 1, currents.cells.end.z}}.grown({cells, cells, 0}).within(currents.cells);
}

/// Returns the fastest of the layers' mean speeds round the release.
double usual_speed(const Currents& currents) {
    const Box near = columns_round(currents, 4);
    std::vector<Pair> sums(static_cast<std::size_t>(currents.near_the_release)); // of speeds, and of cells
    for (const std::size_t record : spread_records(std::max<std::size_t>(currents.times.size(), 1), 6)) {
        const std::array<Block, 2> flow = currents.read(record, near);
        cpu::each_cell(near.with(2, 0, currents.near_the_release), [&](Cell at) {
            const double speed = std::hypot(flow[0].or_zero(at), flow[1].or_zero(at));
            if (speed > 0) sums[at.z] = {sums[at.z][0] + speed, sums[at.z][1] + 1};
        });
    }
    double fastest = 0;
    for (const auto& [speeds, cells] : sums) fastest = std::max(fastest, speeds / std::max(cells, 1.0));
    return fastest > 0 ? fastest : 1;
}

/// A rectangle round the plume, in cells. Each edge moves with the current that is most outward along it.
class Envelope {
public:
    Envelope(const Currents& currents, double diffusivity)
        : currents_(currents), window_(columns_round(currents, 3 * most_cells_crossed)), diffusivity_(diffusivity) {
        for (const int axis : {0, 1}) edges_[axis] = {currents.release[axis] + 0.5, currents.release[axis] + 0.5};
    }

    /// Follows the records for a time, and returns all the cells that it has covered.
    Box follow(double duration) {
        const std::vector<double>& times = currents_.times;
        std::array<Block, 2> next = currents_.read(0, window_);
        for (std::size_t record = 0; now_ < duration; ++record) {
            const bool is_last = record + 1 >= times.size();
            const std::array<Block, 2> first = next;
            if (!is_last) next = currents_.read(record + 1, window_);
            const double start = now_, end = is_last ? duration : times[record + 1] - times[0];
            while (now_ < std::min(end, duration))
                move(first, next, (now_ - start) / (end - start), std::min({end, duration, now_ + duration / 100}));
        }
        Box reach = covered_.grown({1, 1, 0});
        for (const int axis : {0, 1}) // nothing is known beyond the window
            reach = reach.with(
                axis, reach.begin[axis] < window_.begin[axis] ? currents_.cells.begin[axis] : reach.begin[axis],
                reach.end[axis] > window_.end[axis] ? currents_.cells.end[axis] : reach.end[axis]);
        return reach;
    }

    /// The most cells that a current within it has crossed in a second.
    double fastest() const { return fastest_; }

private:
    Box cells() const {
        Box box = window_;
        for (const int axis : {0, 1})
            box = box.with(axis, static_cast<int>(std::floor(edges_[axis][0])), static_cast<int>(edges_[axis][1]) + 1);
        return box.within(window_);
    }

    void move(const std::array<Block, 2>& first, const std::array<Block, 2>& next, double share, double until) {
        constexpr double deviations = 4;
        const double spread = deviations * (std::sqrt(2 * diffusivity_ * until) - std::sqrt(2 * diffusivity_ * now_));
        const Box box = cells();
        for (int face = 0; face < 4; ++face) {
            const int axis = face / 2, end = face % 2, outward = 2 * end - 1;
            const int outermost = end == 0 ? box.begin[axis] : box.end[axis] - 1;
            std::optional<double> most;
            cpu::each_cell(box.with(axis, outermost, outermost + 1), [&](Cell at) {
                const double speed = std::lerp(first[axis].or_zero(at), next[axis].or_zero(at), share);
                if (speed != 0) most = std::max(most.value_or(-infinity), outward * speed);
                fastest_ = std::max(fastest_, std::abs(speed) / currents_.widths[axis]);
            });
            double& edge = edges_[axis][end];
            edge += outward * (most.value_or(0) * (until - now_) + spread) / currents_.widths[axis];
            edge = std::clamp<double>(edge, window_.begin[axis], window_.end[axis] - 0.5);
            if (edges_[axis][0] > edges_[axis][1]) edge = edges_[axis][1 - end];
        }
        covered_ = covered_.hull_with(cells());
        now_ = until;
    }

    const Currents& currents_;
    Box window_, covered_{};
    double diffusivity_, now_ = 0, fastest_ = 0;
    std::array<Pair, 2> edges_{};
};

/// Surface currents are led along a coast, so a crop that cut the coast short would change them by the plume. Half
/// the reach keeps that to a few percent, which is well below the error of these grids.
Box with_the_coast(const Currents& currents, const Box& reach) {
    if (currents.cells.size(2) > 1) return reach;
    const Box near = reach.grown({Coast::width_of_the_band, Coast::width_of_the_band, 0}).within(currents.cells);
    const std::array<Block, 2> flow = currents.read(0, near);
    bool has_land = false;
    cpu::each_cell(near, [&](Cell at) { has_land |= flow[0].or_zero(at) == 0 && flow[1].or_zero(at) == 0; });
    return has_land ? reach.grown({Coast::reach / 2, Coast::reach / 2, 0}).within(currents.cells) : reach;
}

std::string rough_time(double seconds) {
    if (seconds < 5400) return fmt::format("{:.0f} min", two_digits(std::max(seconds / 60, 1.0)));
    return fmt::format("{:.0f} h", two_digits(seconds / 3600));
}

} // namespace

// The diffusivity has Smagorinsky's form for the file's cells, with a constant of 0.2 and a speed that changes by
// half itself across a cell.
ReleasePlan::ReleasePlan(const Currents& currents) {
    constexpr double cells_in_a_deviation = 5, affordable_seconds = 30, most_cells = 4e6;
    const double speed = usual_speed(currents), cell = std::min(currents.widths[0], currents.widths[1]);
    const double crossed =
        std::min<double>(most_cells_crossed, std::max(currents.cells.size(0), currents.cells.size(1)) / 4.0);
    duration = two_digits(crossed * cell / speed);
    if (duration > 36000) duration = 3600 * two_digits(duration / 3600);
    duration = std::min(duration, currents.longest);
    diffusivity = two_digits(0.02 * speed * cell);

    Envelope envelope(currents, diffusivity);
    const Box plume = envelope.follow(duration);
    reach = with_the_coast(currents, plume);
    const double deviation = std::sqrt(2 * diffusivity * duration);
    needed = static_cast<int>(
        std::min(std::ceil(cells_in_a_deviation * std::max(currents.widths[0], currents.widths[1]) / deviation), 1e6));
    const auto seconds_with = [&](double parts) {
        const double cell_steps_a_second = currents.cells.size(2) > 1 ? 1.5e6 : 3e7;
        const double steps =
            duration * std::max(envelope.fastest() * parts, 4 * diffusivity * parts * parts / (cell * cell));
        return static_cast<double>(plume.count()) * parts * parts * std::max(steps, 40.0) / cell_steps_a_second;
    };
    seconds_if_needed = seconds_with(needed);
    const double finest = currents.can_be_refined ? std::sqrt(most_cells / static_cast<double>(reach.count())) : 1;
    refine = std::clamp(static_cast<int>(finest), 1, needed);
    while (refine > 1 && seconds_with(refine) > affordable_seconds) --refine;
}

std::string ReleasePlan::crop(std::span<const Axis> axes) const {
    std::vector<std::string> ranges;
    for (int number = 0; number < 2; ++number)
        if (const Axis& axis = axes[number]; reach.size(number) < axis.cells())
            ranges.push_back(fmt::format("{} = [{:.8g}, {:.8g}]", axis.name(), axis.edge(reach.begin[number]),
                                         axis.edge(reach.end[number])));
    if (ranges.empty()) return "";
    return fmt::format("crop = {{ {} }} # as far as this release may get; remove it if you move that\n",
                       fmt::join(ranges, ", "));
}

std::string ReleasePlan::advice(std::string_view resolving) const {
    if (refine == needed)
        return "# These cells resolve the final peak to about 20%. A quarter of the diffusivity or of the duration needs\n"
               "# cells of half the size. `sim converge` estimates the error.";
    return fmt::format(
        "# These cells are too large for the plume, so its peak may be too low. To resolve it to about 20%,\n"
        "# set {}, which takes roughly {} on two cores. `sim converge` estimates the error.",
        resolving, rough_time(seconds_if_needed));
}

} // namespace sim
