#include "core/stepping/mixing_gauge.hpp"

#include "core/model/sampler.hpp"
#include "core/model/schedule.hpp"
#include "core/runtime/variance.hpp"
#include "core/stepping/peak_verdict.hpp"

#include <algorithm>
#include <cmath>

namespace sim {
namespace {

constexpr double samples_in_a_run = 12;
/// A sample takes this share of the active region, within these numbers of cells.
constexpr double sampled_share = 1.0 / 32, fewest_cells = 1 << 14, most_cells = 1 << 19;

void widen(Widening& widening, const VarianceLoss& in_a_step, double steps) {
    widening.numerical += steps * in_a_step.numerical / in_a_step.roughness;
    widening.physical += steps * in_a_step.physical / in_a_step.roughness;
}

} // namespace

MixingGauge::MixingGauge(Workspace& workspace)
    : state{.time = workspace.model.timing.start, .species = std::vector<MixingSums>(workspace.model.species.size())},
      workspace_(workspace), model_(workspace.model),
      samples_(workspace.equations.sweeps() > 0 && !model_.advection.module->is_coupled() &&
               !model_.diffusion.module->is_coupled()),
      stride_(static_cast<double>(workspace.layout.domain.whole().count()) <= fewest_cells ? 2 : 16) {
    for (const Source& source : model_.sources)
        first_release_ = std::min(first_release_, std::max(source.start, model_.timing.start));
}

// The gaps are uneven, so that the samples do not keep time with a tide. They are short while the first source's plume
// is young, since it is then narrow and is mixed most.
double MixingGauge::next_time() const {
    const double gap = (0.5 + scattered(state.samples)) * (model_.timing.end - model_.timing.start) / samples_in_a_run;
    return std::min(state.time + gap, std::max(first_release_, state.time + (state.time - first_release_) / 2));
}

long long MixingGauge::steps_until_due(const StepInterval& interval, long long done) const {
    if (!samples_) return interval.steps - done;
    const double earliest = std::max(std::ceil((next_time() - interval.start) / interval.step),
                                     static_cast<double>(done + std::max(1LL, stride_ - state.steps)));
    const double due = std::ceil(earliest / stride_) * stride_;
    return static_cast<long long>(std::min(due, static_cast<double>(interval.steps))) - done;
}

void MixingGauge::note_steps(const StepInterval& interval, long long done, int count) {
    state.steps += count;
    const double now = interval.time_after(done);
    const bool is_due =
        state.steps >= stride_ && has_come(next_time(), now) && (done % stride_ == 0 || done == interval.steps);
    if (!samples_ || !(is_due || has_come(model_.timing.end, now))) return;

    const std::vector<double> budget = workspace_.sums.totals();
    for (int s = 0; s < workspace_.state.species(); ++s)
        if (workspace_.flows.transport(s).moves && !model_.species[s].isotherm &&
            model_.species[s].nonlinear.all().empty()) // those sharpen and spread too
            sample(s, count - 1, (now - state.time) / interval.step,
                   std::span(budget).subspan(static_cast<std::size_t>(s) * term_count));
    state.time = now;
    state.steps = 0;
    ++state.samples;
}

Box MixingGauge::lines_through(Cell at, int axis) const {
    Box lines = *std::ranges::find_if(workspace_.active.boxes(), [&](const Box& box) { return box.holds(at); });
    const auto cells = static_cast<double>(lines.count());
    const double share = std::clamp(sampled_share * cells, fewest_cells, most_cells) / cells;
    const bool is_a_bundle = lines.size((axis + 1) % 3) > 1 && lines.size((axis + 2) % 3) > 1;
    for (int across = 0; share < 1 && across < 3; ++across) {
        if (across == axis) continue;
        const auto size = static_cast<int>(std::ceil(lines.size(across) * (is_a_bundle ? std::sqrt(share) : share)));
        const int first = std::clamp(at[across] - size / 2, lines.begin[across], lines.end[across] - size);
        lines = lines.with(across, first, first + size);
    }
    return lines;
}

// The losses are summed as the widening that they cause, and not as variance. A young plume has far more variance than
// an old one, so its first few steps would outweigh all the rest.
void MixingGauge::sample(int species, int row, double steps, std::span<const double> budget) {
    MixingSums& sums = state.species[species];
    const Extremes extremes = extremes_of(workspace_, species);
    const auto gain = [&](Term term) { return std::max(budget[term], 0.0); };
    const double range = extremes.most - extremes.least;
    const double made = gain(term_sources) + gain(term_reaction), entered = gain(term_inflow) + gain(term_upwelling);
    // Where there is a background, that is what flows in, and the plume is what lies above it.
    const bool has_a_background = std::abs(extremes.least) > 0.01 * range;
    const double fresh = made - std::exchange(sums.made, made) +
                         (entered - std::exchange(sums.entered, entered)) * (has_a_background ? 0 : 1);
    if (!std::isfinite(range)) return;
    sums.range = std::max(sums.range, range);
    if (range <= trace_share * sums.range) return;

    // Mass that has come in since the last sample has not shared in the earlier widening.
    const double mass = extremes.mass - extremes.least * extremes.volume;
    const double turnover = mass > 0 ? std::max(fresh, 0.0) / mass : 0;
    const double exposed = turnover > 0 ? -std::expm1(-turnover) / turnover : 1;
    VarianceLoss all;
    for (int axis = 0; axis < model_.grid.dimensions(); ++axis) {
        Widening& own = sums.by_axis[axis];
        own = {own.numerical * std::exp(-turnover), own.physical * std::exp(-turnover)};
        const Box lines = lines_through(extremes.is_a_peak() ? extremes.most_at : extremes.least_at, axis);
        const VarianceLoss loss =
            variance_lost(workspace_, species, axis, row, lines, std::max(extremes.most, -extremes.least));
        const double round_off = (model_.doubles ? 1e-14 : 1e-7) * loss.variance;
        if (!(loss.roughness > round_off) || !std::isfinite(loss.numerical + loss.physical)) continue;
        widen(own, loss, exposed * steps);
        const double weight = 1 / static_cast<double>(lines.count());
        all.merge({weight * loss.numerical, weight * loss.physical, weight * loss.roughness});
    }
    if (all.roughness > 0) widen(sums.in_all, all, steps);
}

std::vector<Mixing> MixingGauge::verdicts() const {
    std::vector<Mixing> all;
    for (int s = 0; workspace_.plan.step.transport_stages() > 0 && s < workspace_.state.species(); ++s) {
        if (!workspace_.flows.transport(s).moves) continue;
        Mixing& mixing = all.emplace_back(model_.species[s].name);
        constexpr double imperceptible = 1e-6;
        if (const Widening& widening = state.species[s].in_all; widening.total() > imperceptible)
            mixing.numerical_share = std::max(widening.numerical, 0.0) / widening.total();
        mixing.why_the_grid_sets_the_peak = why_the_grid_sets_the_peak(workspace_, s, state.species[s], samples_);
    }
    return all;
}

} // namespace sim
