#include "core/stepping/trial_steps.hpp"

#include "core/equations/module_support.hpp"
#include "core/runtime/stages.hpp"

namespace sim {
namespace {

StepInterval halved(StepInterval interval) {
    interval.steps *= 2;
    interval.step /= 2;
    return interval;
}

} // namespace

bool settles_against_a_long_step(const Discretisation& equations, int species, const StepInterval& interval) {
    const Model& model = equations.model;
    const int axis = model.grid.vertical_axis();
    return axis >= 0 && !equations.medium.term(model.species[species].drift[axis]).is(0) &&
           interval.step > interval.limit.of_explicit_diffusion;
}

TrialSteps::TrialSteps(Workspace& workspace, Strategy& strategy)
    : workspace_(workspace), strategy_(strategy), sources_(workspace.sources), equations_(workspace.equations) {
    const Layout& layout = workspace.layout;
    const auto allocate = [&] {
        return layout.allocate(workspace.device, layout.full_shape(), equations_.model.value_bytes());
    };
    std::vector<Store> table;
    for (int s = 0; s < workspace.state.species(); ++s) {
        start_.push_back(allocate());
        table.push_back(other_.emplace_back(allocate()).store);
        workspace.subdomain.operations.set(table.back(), layout.padded(layout.full_shape()), std::nan(""));
    }
    other_table_ = workspace.subdomain.keep(table);
    for (const int array : equations_.water.carried_arrays())
        water_.emplace_back(array, layout.allocate(workspace.device, layout.full_shape(), sizeof(double)));
}

std::size_t TrialSteps::bytes(const Discretisation& equations, const Layout& layout) {
    return 2 * equations.species.size() * layout.bytes(layout.full_shape(), equations.model.value_bytes()) +
           equations.water.carried_arrays().size() * layout.bytes(layout.full_shape(), sizeof(double));
}

void TrialSteps::begin(const StepInterval& interval) {
    const Layout& layout = workspace_.layout;
    interval_ = interval;
    for (int s = 0; s < workspace_.state.species(); ++s)
        for (const Box& box : workspace_.active.own())
            workspace_.subdomain.operations.copy(workspace_.state.present(s), start_[s].store, box);
    for (const auto& [array, copy] : water_)
        workspace_.subdomain.operations_on_doubles.copy(workspace_.coefficients.array(array), copy.store,
                                                        layout.padded(layout.full_shape()));
}

void TrialSteps::return_to_start() {
    const Layout& layout = workspace_.layout;
    for (int s = 0; s < workspace_.state.species(); ++s)
        for (const Box& box : workspace_.active.own())
            workspace_.subdomain.operations.copy(start_[s].store, workspace_.state.present(s), box);
    if (water_.empty()) return;
    for (const auto& [array, copy] : water_)
        workspace_.subdomain.operations_on_doubles.copy(copy.store, workspace_.coefficients.array(array),
                                                        layout.padded(layout.full_shape()));
    workspace_.coefficients.refill_volumes(workspace_.clock.at(interval_.start));
}

void TrialSteps::finish() {
    return_to_start();
    sources_.activate(interval_.start);
}

bool TrialSteps::attempt(const std::function<void()>& steps) {
    auto [budget_sums, failure] = workspace_.sums.apart(steps);
    budget_sums_ = std::move(budget_sums);
    return failure.code == 0;
}

void TrialSteps::react(double time, double seconds, double steady_factor) {
    if (!equations_.changes_locally()) return;
    run_local_stage(workspace_, workspace_.clock.for_local_stage(time, seconds, steady_factor), {.mixing = false});
    // The error of the vertical mixing in time is not what the trials measure, so it keeps the usual steps.
    const int parts = seconds > 1.5 * interval_.step ? 2 : 1;
    for (int n = 0; mixes_ && n < parts; ++n) {
        const double part = seconds / parts, start = time + n * part;
        run_local_stage(workspace_, workspace_.clock.over(start, part, start + part / 2), {.reactions = false});
    }
}

// A step takes the first or the second row of the clock, which tells whether it is mirrored.
void TrialSteps::run_stages(const StepInterval& steps, long long step, Processes wanted, const Store* lagged_species) {
    const int row = static_cast<int>(step % 2);
    workspace_.clock.set_steps(steps, step % steps.steps - row, row + 1);
    const bool lags = lagged_species != nullptr && equations_.coefficients.stores_species();
    if (!lags && strategy_.transport(workspace_, steps, row, wanted)) return;
    for (const Stage& stage : workspace_.plan.step.stages_in_row(row)) {
        if (!wanted.include(stage.process)) continue;
        Pass pass = stage_arguments(workspace_, stage, row);
        if (stage.process == Process::coefficients && lagged_species != nullptr) pass.from = lagged_species;
        run_stage(workspace_, stage, pass, steps, workspace_.state.is_textured() ? Reading::texture : Reading::linear);
    }
}

void TrialSteps::take_steps(StepInterval interval, long long first, int count, bool advects) {
    const bool staggered = workspace_.plan.step.is_staggered();
    const auto time_of = [&](long long step) { return interval.time_after(step % interval.steps); };
    if (staggered) react(time_of(first), interval.step / 2, 1 - interval.source_shift);
    for (long long step = first; step < first + count; ++step) {
        // If there is no flow, the process of advection consists of the wells alone, and is always included.
        run_stages(interval, step, {.advection = advects || equations_.sweep_axes.empty(), .diffusion = true});

        const bool is_last = step + 1 == first + count, wraps = (step + 1) % interval.steps == 0;
        if (!staggered) {
            react(time_of(step), interval.step);
        } else if (is_last || wraps) {
            react(time_of(step) + interval.step / 2, interval.step / 2, 1 + (is_last ? interval.source_shift : 0));
            if (!is_last) react(interval.start, interval.step / 2);
        } else {
            react(time_of(step) + interval.step / 2, interval.step);
        }
    }
}

// Doubles the splitting step. Each pair of steps takes its advection together and its reactions as one stage, and
// boundary values that depend on a species are frozen through both. Diffusion beyond the explicit limit is grouped too.
// Diffusion within that limit stays interleaved with the advection, since it acts no faster than that.
void TrialSteps::take_doubled_steps(int begin, int end) {
    const bool staggered = workspace_.plan.step.is_staggered();
    const bool groups_diffusion = interval_.step > interval_.limit.of_explicit_diffusion;
    const auto time_of = [&](long long step) { return interval_.time_after(step % interval_.steps); };
    const auto run_pair = [&](long long first, Processes wanted) {
        for (const long long step : {first, first + 1}) run_stages(interval_, step, wanted, other_table_);
    };
    const auto diffuse = [&](long long first) { run_pair(first, {.advection = false, .diffusion = true}); };

    if (staggered) react(time_of(begin), interval_.step);
    for (long long first = begin; first < end; first += 2) {
        const bool is_mirrored = equations_.model.timing.symmetric && first % 4 == 0, is_last = first + 2 == end;
        if (equations_.coefficients.stores_species()) mix(0, 1);
        if (groups_diffusion && is_mirrored) diffuse(first);
        run_pair(first, {.advection = true, .diffusion = !groups_diffusion});
        if (groups_diffusion && !is_mirrored) diffuse(first);

        const long long next = staggered ? first + 1 : first;
        if (staggered && is_last) {
            react(time_of(next), interval_.step);
        } else if ((next + 1) % interval_.steps == 0 && equations_.chemistry.controls_its_error()) {
            react(time_of(next), interval_.step);
            react(interval_.start, interval_.step);
        } else {
            react(time_of(next), 2 * interval_.step);
        }
    }
}

void TrialSteps::mix(double kept, double added) {
    for (int s = 0; s < workspace_.state.species(); ++s)
        for (const Box& box : workspace_.active.own())
            workspace_.subdomain.operations.mix(other_[s].store, kept, workspace_.state.present(s), added, box);
}

void TrialSteps::swap() {
    for (int s = 0; s < workspace_.state.species(); ++s)
        for (const Box& box : workspace_.active.own())
            workspace_.subdomain.operations.swap(other_[s].store, workspace_.state.present(s), box);
}

std::vector<Discrepancy> TrialSteps::measure(bool smooths) {
    const Layout& layout = workspace_.layout;
    if (smooths)
        workspace_.subdomain.fill_halos(other_table_, workspace_.state.species(), {1, 1, 1}, layout.full_shape());
    std::vector<Discrepancy> all;
    for (int s = 0; s < workspace_.state.species(); ++s) {
        const Totals state = workspace_.active.totals(s);
        Geometry cells = workspace_.coefficients.geometry(s);
        if (settles_against_a_long_step(equations_, s, interval_)) --cells.domain.dimensions; // no smoothing along z
        double largest = 0;
        for (const Box& box : workspace_.active.own())
            largest = std::max(largest, workspace_.subdomain.operations.largest(other_[s].store, cells, box, smooths));
        largest = workspace_.communicator.max(largest);
        const double outflow =
            budget_sums_[s * term_count + term_outflow] + budget_sums_[s * term_count + term_sinking];
        all.push_back(
            {state.all_finite() ? largest : infinity, state.all_finite() ? std::max(state.most, -state.least) : 0,
             outflow > 0 && state.mass() > 0 && state.least > -1e-3 * state.most ? state.mass() / outflow : infinity});
    }
    return all;
}

// Doubled steps leave stripes where a species enters, and the usual steps do not. Smoothing the difference removes
// them.
std::vector<Discrepancy> TrialSteps::compare(TrialKind kind, int first, int steps, bool settles) {
    const bool halves = kind == TrialKind::halved;
    mixes_ = !halves && equations_.layers.mixes;
    const int count = steps - first;
    const int to_settle = settles ? 2 : 0;
    const auto take = [&](const std::function<void()>& own_steps) {
        if (first > 0)
            swap();
        else
            return_to_start();
        return attempt([&] {
            own_steps();
            if (settles) take_steps(interval_, steps, to_settle, !halves);
        });
    };
    sources_.activate(interval_.start, halves);
    if (first > 0) mix(1, 1); // the difference turns back into the first run
    bool succeeded =
        take([&] { halves ? take_steps(interval_, first, count, false) : take_doubled_steps(first, steps); });
    if (first == 0) mix(0, 1);
    succeeded &= take([&] {
        halves ? take_steps(halved(interval_), 2LL * first, 2 * count, false)
               : take_steps(interval_, first, count, true);
    });
    mix(1, -1);

    std::vector<Discrepancy> all = measure(!halves);
    for (Discrepancy& each : all) {
        each.residence = halves ? infinity : each.residence * (count + to_settle) * interval_.step;
        if (!succeeded) each.largest = infinity;
    }
    return all;
}

std::vector<Discrepancy> TrialSteps::curvature(int steps) {
    mixes_ = false;
    sources_.activate(interval_.start);
    return_to_start();
    std::vector<Discrepancy> worst(other_.size());
    for (int step = 0; step < steps; ++step) {
        mix(0, 0.5);
        const bool succeeded = attempt([&] {
            take_steps(halved(interval_), 2LL * step, 1, false);
            mix(1, -1);
            take_steps(halved(interval_), 2LL * step + 1, 1, false);
        });
        if (!succeeded) break;
        mix(1, 0.5);
        for (std::size_t s = 0; const Discrepancy& own : measure(false)) {
            worst[s] = {std::max(worst[s].largest, own.largest), std::max(worst[s].peak, own.peak)};
            ++s;
        }
    }
    return worst;
}

} // namespace sim
