#include "core/runtime/active_region.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace sim {
namespace {

/// Outside the plume, values below this share of their species' peak count as zero. It is far below the budget's
/// round-off.
constexpr double negligible_share = 0x1p-64;
/// The region has room for at least so many steps, since each new interval evaluates the flow again.
constexpr int fewest_steps = 16;
/// Once widened, it has room for so many, or for an eighth of the plume's size.
constexpr int steps_of_room = 24, rooms_in_a_plume = 8;
/// A region that covers more of the grid saves too little.
constexpr double largest_share = 0.75;
/// A GPU takes about as long over fewer cells than this.
constexpr Index fewest_cells_on_a_gpu = Index{1} << 18U;
constexpr long long unlimited = std::numeric_limits<long long>::max();

} // namespace

ActiveRegion::ActiveRegion(const Coefficients& coefficients, State& state, const RunPlan& plan)
    : coefficients_(coefficients), state_(state), domain_(coefficients.subdomain.layout.domain),
      reach_(reach_of(plan.step.stages())), box_(domain_.whole()), steps_left_(unlimited) {}

Box ActiveRegion::occupied(const Box& searched) const {
    const Subdomain& subdomain = coefficients_.subdomain;
    Hull all{seeds_};
    for (int s = 0; s < state_.species(); ++s) {
        const Totals totals = coefficients_.totals(state_.present(s), s, searched);
        const double peak = std::max(totals.most, -totals.least);
        if (peak > 0)
            all.merge(subdomain.communicator.all_reduce(subdomain.operations.hull_above(
                state_.present(s), negligible_share * peak, searched.within(domain_.box()))));
    }
    return all.box.count() > 0 ? all.box : Box{{0, 0, 0}, {1, 1, 1}};
}

long long ActiveRegion::steps_within(const Box& occupied) const {
    if (box_.within(occupied) != occupied) return 0;
    long long steps = unlimited;
    for (int axis = 0; axis < 3; ++axis) {
        const auto allow = [&](int cells) { steps = std::min<long long>(steps, cells / reach_[axis] / 2 * 2); };
        if (reach_[axis] > 0 && box_.begin[axis] > 0) allow(occupied.begin[axis] - box_.begin[axis]);
        if (reach_[axis] > 0 && box_.end[axis] < domain_.cells[axis]) allow(box_.end[axis] - occupied.end[axis]);
    }
    return steps;
}

void ActiveRegion::narrow_to(const Box& seeds) {
    seeds_ = seeds;
    box_ = {};
    follow();
}

// Rows begin and end on cache lines.
Box ActiveRegion::with_room(Box plume, int steps) const {
    for (int axis = 0; axis < 3; ++axis) {
        const int room = reach_[axis] > 0 ? std::max(steps * reach_[axis], plume.size(axis) / rooms_in_a_plume) : 0;
        const int unit = axis == 0 ? 16 : 1, cells = domain_.cells[axis];
        const int begin = std::max(plume.begin[axis] - room, 0) / unit * unit;
        const int end = std::min((plume.end[axis] + room + unit - 1) / unit * unit, cells);
        plume = domain_.wraps(axis) ? plume.with(axis, 0, cells) : plume.with(axis, begin, end);
    }
    return plume;
}

Box ActiveRegion::widened(const Box& plume) const {
    const Index fewest = coefficients_.subdomain.device.is_gpu() ? fewest_cells_on_a_gpu : 0;
    const int longest = std::max({domain_.cells.x, domain_.cells.y, domain_.cells.z});
    int steps = steps_of_room;
    while (steps < longest && with_room(plume, steps).count() < fewest) steps += steps / 8;
    return box_.hull_with(with_room(plume, steps));
}

bool ActiveRegion::follow() {
    if (is_whole()) return false;
    const Box before = box_, plume = occupied(is_clean_outside_ ? box_ : domain_.whole());
    if (steps_within(plume) < fewest_steps) box_ = widened(plume);
    if (static_cast<double>(box_.count()) > largest_share * static_cast<double>(domain_.whole().count()))
        box_ = domain_.whole();
    steps_left_ = steps_within(plume);
    if (!is_whole()) clean_outside(plume, std::exchange(is_clean_outside_, true) ? before : domain_.held());
    return box_ != before;
}

void ActiveRegion::widen_to_the_grid() {
    box_ = domain_.whole();
    steps_left_ = unlimited;
}

// A fused pass reads the halo of the other copy too, which no exchange fills.
void ActiveRegion::fill_halos() {
    coefficients_.subdomain.halos.exchange(state_.present_table(), state_.species(),
                                           coefficients_.subdomain.layout.full_shape(), domain_.part.margin);
}

// No trace then reaches the edge within `steps_left`. The overlapping tiles of a GPU compute some cells beyond it, and
// would otherwise differ from the other strategies.
void ActiveRegion::clean_outside(const Box& plume, const Box& searched) {
    fill_halos();
    for (int s = 0; s < state_.species(); ++s)
        coefficients_.subdomain.operations.clean_outside(state_.present(s), state_.other(s), plume,
                                                         searched.within(domain_.held()));
}

// A host program may have written outside the region just before the checkpoint, so those values are kept.
void ActiveRegion::restore(const Box& box) {
    box_ = box.count() > 0 && !is_whole() ? box : domain_.whole();
    steps_left_ = unlimited;
    is_clean_outside_ = false;
    if (is_whole()) return;
    fill_halos();
    for (int s = 0; s < state_.species(); ++s)
        coefficients_.subdomain.operations.copy(state_.present(s), state_.other(s), domain_.held());
}

} // namespace sim
