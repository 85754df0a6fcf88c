#include "core/runtime/active_region.hpp"

#include "core/base/cell_loops.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace sim {
namespace {

/// A departure from the background counts as none below this share of the largest one, which is far below the budget's
/// round-off. So it does below the second share of the background itself, which the steps keep only to round-off.
constexpr double negligible_share = 0x1p-64, noise_of_a_background = 0x1p-44;
/// The region has room for at least so many steps, since each new interval evaluates the flow again.
constexpr int fewest_steps = 16;
/// Once widened, it has room for so many, or for an eighth of the plume's size.
constexpr int steps_of_room = 24, rooms_in_a_plume = 8;
/// Boxes are joined if they come within so many cells of each other.
constexpr int least_gap = 16;
/// A region that covers more of the grid saves too little. With a background, a GPU does not fuse the region's stages.
constexpr double largest_share = 0.75, largest_unfused_share = 0.25;
/// A GPU takes about as long over fewer cells than this.
constexpr Index fewest_cells_on_a_gpu = Index{1} << 18U;
constexpr long long unlimited = std::numeric_limits<long long>::max();

} // namespace

ActiveRegion::ActiveRegion(const Coefficients& coefficients, State& state, const RunPlan& plan)
    : coefficients_(coefficients), state_(state), domain_(coefficients.subdomain.layout.domain),
      reach_(reach_of(plan.step.stages())), boxes_{domain_.whole()},
      undisturbed_{std::vector<double>(plan.model.species.size())}, steps_left_(unlimited) {}

bool ActiveRegion::leaves_out_a_background() const {
    return !is_whole() && std::ranges::any_of(backgrounds(), [](double value) { return value != 0; });
}

Totals ActiveRegion::totals(int species) const {
    Totals all;
    for (const Box& box : boxes_) all.merge(coefficients_.totals(state_.present(species), species, box));
    return all;
}

// Plumes are told apart if they lie in different ones of these sixteen blocks.
Boxes ActiveRegion::lattice() const {
    Cell size = domain_.cells;
    for (int cut = 0; cut < 4; ++cut) {
        const int longest = size.x >= std::max(size.y, size.z) ? 0 : (size.y >= size.z ? 1 : 2);
        size = size.with(longest, (size[longest] + 1) / 2);
    }
    Boxes blocks;
    cpu::each_block(domain_.whole(), size, [&](const Box& block) { blocks.push_back(block); });
    return blocks;
}

/// Returns the hull of the plume in each of some boxes, which may be empty.
Boxes ActiveRegion::occupied(const Boxes& searched) const {
    const Subdomain& subdomain = coefficients_.subdomain;
    std::vector<Hull> hulls(searched.size());
    const auto add_plume_of = [&](int s) {
        const double background = backgrounds()[s];
        std::vector<double> departures;
        for (const Box& box : searched) {
            const Totals totals = coefficients_.totals(state_.present(s), s, box);
            departures.push_back(std::max({totals.most - background, background - totals.least, 0.0}));
        }
        const double negligible =
            std::max(negligible_share * std::ranges::max(departures), noise_of_a_background * std::abs(background));
        for (std::size_t n = 0; n < searched.size(); ++n)
            if (departures[n] > negligible)
                hulls[n].merge(subdomain.operations.hull_of_departures(state_.present(s), background, negligible,
                                                                       searched[n].within(domain_.box())));
    };
    state_.on_each_sheet([&] {
        for (int s = 0; s < state_.species(); ++s) add_plume_of(s);
    });
    Boxes plumes;
    for (std::size_t n = 0; n < searched.size(); ++n) {
        for (const Box& seed : undisturbed_.seeds) hulls[n].merge({seed.within(searched[n])});
        plumes.push_back(subdomain.communicator.all_reduce(hulls[n]).box);
    }
    return plumes;
}

long long ActiveRegion::steps_within(const Box& plume) const {
    const auto box = std::ranges::find_if(boxes_, [&](const Box& each) { return each.within(plume) == plume; });
    if (box == boxes_.end()) return 0;
    long long steps = unlimited;
    for (int axis = 0; axis < 3; ++axis) {
        const auto allow = [&](int cells) { steps = std::min<long long>(steps, cells / reach_[axis] / 2 * 2); };
        if (reach_[axis] > 0 && box->begin[axis] > 0) allow(plume.begin[axis] - box->begin[axis]);
        if (reach_[axis] > 0 && box->end[axis] < domain_.cells[axis]) allow(box->end[axis] - plume.end[axis]);
    }
    return steps;
}

void ActiveRegion::narrow_to(Undisturbed undisturbed) {
    undisturbed_ = std::move(undisturbed);
    boxes_ = {Box{}};
    widen_round({{{0, 0, 0}, {1, 1, 1}}});
    if (is_whole()) return; // even the smallest plume would fill the grid
    boxes_ = {Box{}};
    follow();
}

bool ActiveRegion::reseed(const Undisturbed& undisturbed) {
    if (undisturbed.backgrounds != backgrounds()) return false;
    was_written_ |= coefficients_.subdomain.communicator.any(undisturbed.seeds != undisturbed_.seeds);
    undisturbed_ = undisturbed;
    return true;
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

void ActiveRegion::widen_round(const Boxes& plumes) {
    const bool is_gpu = coefficients_.subdomain.device.is_gpu();
    const int longest = std::max({domain_.cells.x, domain_.cells.y, domain_.cells.z});
    for (const Box& plume : plumes) {
        if (steps_within(plume) >= fewest_steps) continue;
        const Index fewest = is_gpu ? fewest_cells_on_a_gpu / std::ssize(plumes) : 0;
        int steps = steps_of_room;
        while (steps < longest && with_room(plume, steps).count() < fewest) steps += steps / 8;
        boxes_.push_back(with_room(plume, steps));
    }
    boxes_ = merged(boxes_, least_gap);
    const double share = static_cast<double>(cells_in(boxes_)) / static_cast<double>(domain_.whole().count());
    if (share > (is_gpu && leaves_out_a_background() ? largest_unfused_share : largest_share)) widen_to_the_grid();
}

// The traces round a plume are cleared, so that none reaches an edge within `steps_left`. The overlapping tiles of a
// GPU compute some cells beyond the edge, and would otherwise differ from the other strategies.
bool ActiveRegion::follow() {
    if (is_whole()) return false;
    const Boxes before = boxes_, searched = was_written_ ? lattice() : boxes_, hulls = occupied(searched);
    Boxes plumes = merged(hulls, least_gap);
    if (plumes.empty() && cells_in(boxes_) == 0) plumes = {{{0, 0, 0}, {1, 1, 1}}};
    widen_round(plumes);
    if (is_whole()) return true;

    steps_left_ = unlimited;
    for (const Box& plume : plumes) steps_left_ = std::min(steps_left_, steps_within(plume));
    for (const Box& box : parts_within(parts_outside(searched, plumes), domain_.box()))
        state_.on_each_sheet([&] {
            for (int s = 0; s < state_.species(); ++s)
                coefficients_.subdomain.operations.set_fluid(state_.present(s), state_.other(s), box, backgrounds()[s]);
        });
    if (std::exchange(was_written_, false) && !coefficients_.subdomain.communicator.is_alone())
        copy_to_the_other_state();
    return boxes_ != before;
}

void ActiveRegion::widen_to_the_grid() {
    boxes_ = {domain_.whole()};
    steps_left_ = unlimited;
}

// A fused pass reads the halo of the other copy too, which no exchange fills.
void ActiveRegion::copy_to_the_other_state() const {
    Subdomain& subdomain = coefficients_.subdomain;
    subdomain.halos.exchange(state_.present_table(), state_.species(), subdomain.layout.full_shape(),
                             domain_.part.margin);
    for (int s = 0; s < state_.species(); ++s)
        subdomain.operations.copy(state_.present(s), state_.other(s), domain_.held());
}

void ActiveRegion::restore(const Saved& saved) {
    std::vector<double> earlier = saved.backgrounds;
    earlier.resize(backgrounds().size());
    if (earlier != backgrounds()) {
        undisturbed_.backgrounds = earlier;
        widen_to_the_grid();
    }
    if (saved.boxes.empty() || is_whole()) return widen_to_the_grid();
    boxes_ = saved.boxes;
    // A run that has been made longer may have more seeds.
    was_written_ = coefficients_.subdomain.communicator.any(saved.was_written ||
                                                            cells_in(parts_outside(undisturbed_.seeds, boxes_)) > 0);
    steps_left_ = unlimited;
    copy_to_the_other_state();
}

} // namespace sim
