#include "core/inverse/backward_step.hpp"

#include "core/runtime/corrections.hpp"
#include "core/runtime/depth.hpp"
#include "core/runtime/layers.hpp"
#include "core/runtime/stages.hpp"

#include <ranges>

namespace sim {

BackwardStep::BackwardStep(Workspace& workspace, const Adjoint& adjoint)
    : workspace_(workspace), adjoint_(adjoint), flows_(workspace, adjoint.species),
      stages_{workspace.plan.step.stages(false), workspace.plan.step.stages(true)} {
    for (std::vector<Stage>& stages : stages_)
        for (Stage& stage : stages)
            if (stage.moves_species())
                std::erase_if(stage.species, [&](int s) { return !adjoint.species.contains(s); });
    for (const auto& [read, tally] : adjoint.pending) {
        std::vector<Store> state;
        for (int s = 0; s < workspace.state.species(); ++s)
            state.push_back(s == read ? flows_.one.store : workspace.state.present(s));
        unit_states_[read] = workspace.subdomain.keep(state);
    }
}

template <class Work> void BackwardStep::on_sheets(Work work) {
    workspace_.state.on_each_sheet([&] { work(step_arguments(workspace_, row_)); }, 1);
}

void BackwardStep::scale_all(const std::function<std::optional<std::pair<Product, Product>>(int)>& ratio) {
    for (int s = 0; s < workspace_.state.species(); ++s)
        if (const std::optional<std::pair<Product, Product>> own = ratio(s))
            on_sheets([&](const Pass& /*pass*/) { scale_by(workspace_, s, own->first, own->second); });
}

void BackwardStep::begin(const StepInterval& interval, long long step) {
    using enum StageKind;
    const bool is_half = workspace_.plan.step.is_staggered() && step == interval.last_step;
    workspace_.model.graph.set_input(adjoint_.supply, is_half ? 1 + interval.source_shift : 1);
    row_ = static_cast<int>(step % 2);
    workspace_.clock.set_steps(interval, step - row_, row_ + 1);
    for (const Stage& stage : workspace_.plan.step.stages_in_row(row_))
        if (std::ranges::count(std::array{coefficients, flow, outflow_limit, vertical_split, note_held}, stage.kind) >
            0)
            run_stage(workspace_, stage, stage_arguments(workspace_, stage, row_), interval, Reading::linear);
}

void BackwardStep::advance_the_depth(const StepInterval& interval, long long step) {
    begin(interval, step);
    advance_depth(workspace_, step_arguments(workspace_, row_));
}

void BackwardStep::undo(const StepInterval& interval, long long step) {
    const Discretisation& equations = workspace_.equations;
    begin(interval, step);
    if (!equations.sweep_axes.empty() && !std::exchange(has_steady_flows_, equations.flow_timing == FlowTiming::steady))
        flows_.reverse(step_arguments(workspace_, row_));
    if (workspace_.model.treatment.changes_volumes()) advance_depth(workspace_, step_arguments(workspace_, row_));
    for (const Stage& stage : std::views::reverse(stages_[workspace_.plan.step.is_mirrored(row_) ? 1 : 0]))
        undo_stage(stage, interval);
    add_what_is_pending();
}

void BackwardStep::undo_opening(const StepInterval& interval, long long taken) {
    if (!workspace_.plan.step.is_staggered()) return;
    workspace_.model.graph.set_input(adjoint_.supply, 1 - interval.source_shift);
    const Clock clock = workspace_.clock.for_local_stage(interval.time_after(taken), interval.step / 2);
    for (const Stage& stage : std::views::reverse(stages_[0])) {
        if (stage.kind == StageKind::local) undo_reactions(stage, clock);
        if (stage.kind == StageKind::vertical_mixing) undo_exchange({&stage, 1}, interval, clock);
    }
}

void BackwardStep::undo_stage(const Stage& stage, const StepInterval& interval) {
    const Clock clock = stage_arguments(workspace_, stage, row_).clock;
    switch (stage.kind) {
    case StageKind::local: return undo_reactions(stage, clock);
    case StageKind::vertical_mixing:
    case StageKind::level_diffusion:
    case StageKind::diffusion: { // the stages that complete it keep their order
        const std::vector<Stage>& all = stages_[workspace_.plan.step.is_mirrored(row_) ? 1 : 0];
        const auto first = all.begin() + (&stage - all.data());
        return undo_exchange({first, std::find_if_not(first + 1, all.end(), std::mem_fn(&Stage::corrects_previous))},
                             interval, clock);
    }
    case StageKind::balance: return undo_balance();
    case StageKind::vertical_remap: return undo_remap();
    case StageKind::sweep: return undo_sweep(stage);
    case StageKind::restore_held:
        return on_sheets([&](const Pass& pass) { run_stage(workspace_, stage, pass, interval, Reading::linear); });
    default: return;
    }
}

// The transposed kinetics are those of λ times the volume, which matters if the species' volumes differ.
void BackwardStep::undo_reactions(const Stage& stage, Clock clock) {
    const std::vector<SpeciesArrays>& arrays = workspace_.equations.species;
    const auto differs = [&](int s) { return arrays[s].volume != arrays[*adjoint_.species.begin()].volume; };
    const bool scales = adjoint_.reactions_couple && std::ranges::any_of(adjoint_.species, differs);
    const auto volume_of = [&](int s) {
        for (const auto& [own, integral] : adjoint_.integrals) s = s == integral ? own : s;
        return workspace_.flows.transport(s).volume;
    };
    if (scales) scale_all([&](int s) { return std::pair(volume_of(s), unity()); });
    on_sheets([&](Pass pass) {
        pass.clock = clock;
        run_stage(workspace_, stage, pass, {}, Reading::linear);
    });
    if (scales) scale_all([&](int s) { return std::pair(unity(), volume_of(s)); });
}

// An explicit stage takes its deposits from the values before it, and an implicit one from those after it. What enters
// counts the other way round.
void BackwardStep::undo_exchange(std::span<const Stage> stages, const StepInterval& interval, Clock clock) {
    const Stage& main = stages[0];
    const bool mixes = main.kind == StageKind::vertical_mixing;
    const bool is_implicit = mixes || (main.module != nullptr && main.module->is_kernel_module());
    const Crossing crossing = mixes ? Crossing::mixing : Crossing::diffusion;
    const Store* blank = workspace_.state.present_table();
    if (is_implicit) count_deposits(clock, crossing);
    for (const Stage& stage : stages)
        on_sheets([&](const Pass& /*pass*/) {
            Pass pass = stage_arguments(workspace_, stage, row_);
            pass.clock = clock;
            pass.transport = flows_.unchanged.table;
            if (mixes) pass.from = blank; // it evaluates its own coefficients from these
            run_stage(workspace_, stage, pass, interval, Reading::linear);
        });
    if (!is_implicit) count_deposits(clock, crossing);
    count_entries(clock, crossing, !is_implicit && main.kind == StageKind::diffusion);
}

void BackwardStep::count_deposits(Clock clock, Crossing crossing) {
    const auto matters = [&](const DepositTarget& target) { return adjoint_.species.contains(target.species); };
    for (const int s : adjoint_.species)
        if (std::ranges::any_of(workspace_.equations.species[s].targets, matters))
            on_sheets([&](Pass pass) {
                pass.clock = clock;
                add_worth_of_deposits(workspace_, pass, s, crossing);
            });
}

void BackwardStep::count_entries(Clock clock, Crossing crossing, bool has_flipped, int sweep) {
    const State& state = workspace_.state;
    for (const auto& [read, unit_state] : unit_states_) {
        workspace_.coefficients.refill(Coefficients::Refresh::each_step, clock, unit_state);
        for (const int s : adjoint_.species)
            if (workspace_.model.species[s].mobile)
                on_sheets([&](Pass pass) {
                    pass.clock = clock;
                    pass.sweep = sweep;
                    add_worth_of_entries(workspace_, pass, s, has_flipped ? state.other(s) : state.present(s),
                                         {read, adjoint_.pending.at(read)}, crossing);
                });
    }
    if (!unit_states_.empty()) workspace_.coefficients.refill(Coefficients::Refresh::each_step, clock);
    if (crossing == Crossing::mixing) add_what_is_pending(); // that stage has evaluated its own values
}

void BackwardStep::add_what_is_pending() {
    const Operations& operations = workspace_.subdomain.operations;
    for (const std::pair<int, int> own : adjoint_.pending)
        on_sheets([&](const Pass& pass) {
            const Store& tally = workspace_.state.present(own.second);
            operations.mix(workspace_.state.present(own.first), 1, tally, 1, pass.domain.box());
            operations.set_fluid(tally, tally, pass.domain.box(), 0);
        });
}

// The stage scales a concentration, whose mass is counted by the later volume and was by the earlier one.
void BackwardStep::undo_balance() {
    const Coefficients& coefficients = workspace_.coefficients;
    const WaterFormulas& water = workspace_.equations.water;
    count_entries(workspace_.clock.row(row_), Crossing::balance);
    count_deposits(workspace_.clock.row(row_), Crossing::balance);
    on_sheets([&](Pass pass) {
        pass.transport = flows_.unchanged.table;
        run_balance(workspace_, pass);
    });
    if (!workspace_.model.treatment.changes_volumes()) return;
    scale_all([&](int s) -> std::optional<std::pair<Product, Product>> {
        if (!water.fills(workspace_.model.species[s])) return {};
        return std::pair(workspace_.flows.transport(s).volume, workspace_.flows.fluid(s).earlier_volume);
    });
    coefficients.copy_kept(water.depth.before, water.depth.now);
    if (water.density.now >= 0) coefficients.copy_kept(water.density.before, water.density.now);
    coefficients.refill_volumes(workspace_.clock.row(row_));
}

void BackwardStep::undo_remap() {
    on_sheets([&](Pass pass) {
        pass.transport = flows_.for_the_remap.table;
        remap_columns(workspace_, pass, flows_.for_the_remap.by_species);
    });
    scale_all([&](int s) -> std::optional<std::pair<Product, Product>> {
        if (!flows_.for_sweeps.by_species[s].moves) return {};
        return std::pair(flows_.for_the_remap.by_species[s].volume, flows_.for_sweeps.by_species[s].volume);
    });
}

void BackwardStep::undo_sweep(const Stage& stage) {
    const std::vector<Transport>& reversed = flows_.for_sweeps.by_species;
    const int place = workspace_.equations.sweeps() - 1 - stage.sweep;
    if (place == 0 &&
        workspace_.model.sweeps_advectively()) // that form has made the mass of a pseudo-volume fill the cell
        scale_all([&](int s) -> std::optional<std::pair<Product, Product>> {
            if (!reversed[s].moves) return {};
            return std::pair(workspace_.flows.transport(s).volume, reversed[s].volume);
        });
    count_entries(workspace_.clock.row(row_), Crossing::sweep, false, stage.sweep);
    on_sheets([&](Pass pass) {
        std::reverse(pass.sweep_axes, pass.sweep_axes + pass.sweep_count);
        pass.sweep = place;
        pass.mirrored = !pass.mirrored;
        pass.advective = true;
        pass.books = false;
        pass.transport = flows_.for_sweeps.table;
        run_point_module(workspace_, stage, pass, reversed, Reading::linear);
        workspace_.state.flip();
    });
}

} // namespace sim
