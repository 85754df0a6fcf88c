#include "core/runtime/workspace.hpp"

#include "core/equations/generated_code.hpp"
#include "core/runtime/initial_state.hpp"

#include <algorithm>

namespace sim {
namespace {

std::shared_ptr<Program> compile_formulas(const Discretisation& equations, Device& device) {
    return device.is_gpu() ? device.compile(fill_code(equations)) : nullptr;
}

std::shared_future<std::shared_ptr<Program>> start_compiling_kinetics(const RunPlan& plan, Device& device) {
    const Code code = local_code(plan.equations, device.is_gpu(), plan.settings.strategy == StrategyChoice::texture);
    return std::async(std::launch::async, [&device, code] { return device.compile(code); });
}

// A missing value in a field would also spoil the medium and the initial values, so the fields are checked first.
ValueRanges start_from_checked_inputs(ForcingStream& forcing, const Coefficients& coefficients,
                                      const Sorption& sorption, State& state) {
    std::vector<FieldRange> fields = forcing.survey(coefficients.land());
    coefficients.check_medium();
    std::vector<Totals> initial = set_initial_state(coefficients, state);
    for (int s = 0; s < state.species(); ++s) initial[s].merge({sorption.mass(s)});
    return {std::move(fields), std::move(initial)};
}

std::vector<int> arrays_near_the_plumes(const Discretisation& equations) {
    std::vector<int> of_diffusion;
    for (const SpeciesArrays& species : equations.species)
        for (int axis = 0; axis < 3; ++axis)
            of_diffusion.insert(of_diffusion.end(),
                                {species.conductance[axis].along, species.conductance[axis].rest, species.cross[axis]});
    std::vector<int> numbers = equations.coefficients.arrays_only_for_rates_and(of_diffusion);
    std::erase_if(numbers, [&](int number) {
        return equations.coefficients.arrays()[number].refresh != Coefficients::Refresh::with_records;
    });
    return numbers;
}

} // namespace

Workspace::Workspace(const RunPlan& of, Device& on, const Layout& laid_out, IoThread& io)
    : plan(of), model(of.model), equations(of.equations), communicator(of.context.communicator), device(on),
      subdomain(on, communicator, laid_out, model.doubles), layout(subdomain.layout),
      kinetics(start_compiling_kinetics(of, on)), formulas(compile_formulas(equations, on)), state(of, subdomain),
      nonlinear(equations, subdomain, state), clock(of, on), sums(subdomain, state.species()),
      forcing(equations, subdomain, io), coefficients(equations, subdomain, formulas.get(), state, clock, forcing),
      sorption(coefficients, state), ranges(start_from_checked_inputs(forcing, coefficients, sorption, state)),
      active(coefficients, state, of), boundary_cells(coefficients, sums), flows(coefficients, boundary_cells.openings),
      sources(coefficients, sums), statistics(model, subdomain, state, active),
      reactions(equations, subdomain, kinetics, sums), scratch(equations, subdomain),
      near_the_plumes_(arrays_near_the_plumes(equations)), refilled_(active.boxes()) {}

std::size_t Workspace::bytes(const RunPlan& plan, const Layout& layout) {
    return Sources::bytes_of_accounts(plan.equations, layout) + State::bytes(plan.model, layout) +
           ForcingStream::bytes(plan.model, layout) + Coefficients::bytes(plan.equations, layout) +
           Flows::bytes(plan.equations, layout) + Statistics::bytes(plan.model, layout) +
           ScratchArrays::bytes(plan.equations, layout) + NonlinearSolver::bytes(plan.equations, layout) +
           Sorption::bytes(plan.equations, layout);
}

std::vector<double> Workspace::fluid_cells_by_layer(const RunPlan& plan, Device& device, const Layout& layout,
                                                    IoThread& io) {
    Subdomain subdomain(device, plan.context.communicator, layout, plan.model.doubles);
    const State state(plan, subdomain);
    const std::shared_ptr<Program> formulas = compile_formulas(plan.equations, device);
    StepClock clock(plan, device);
    const ForcingStream forcing(plan.equations, subdomain, io);
    return Coefficients(plan.equations, subdomain, formulas.get(), state, clock, forcing).land().layers();
}

Totals Workspace::totals(int species) const {
    Totals all = coefficients.totals(state.present(species), species, layout.domain.whole());
    all.merge({sorption.mass(species)});
    return all;
}

void Workspace::refill_near_the_plumes(int number, Clock when) const {
    for (const Box& box : refilled_) coefficients.refill_one(number, when, box);
}

void Workspace::refill_from_records(double time, std::span<const int> done) {
    const Clock when = clock.at(time);
    refilled_ = active.boxes();
    for (int number = 0; number < std::ssize(equations.coefficients.arrays()); ++number) {
        if (equations.coefficients.arrays()[number].refresh != Coefficients::Refresh::with_records ||
            std::ranges::binary_search(done, number))
            continue;
        if (std::ranges::binary_search(near_the_plumes_, number))
            refill_near_the_plumes(number, when);
        else
            coefficients.refill_one(number, when);
    }
}

void Workspace::refill_also_in(const Boxes& boxes, double time) {
    if (near_the_plumes_.empty() || cells_in(parts_outside(boxes, refilled_)) == 0) return;
    refilled_.insert(refilled_.end(), boxes.begin(), boxes.end());
    refilled_ = merged(refilled_);
    const Clock when = clock.at(time);
    for (const int number : near_the_plumes_) refill_near_the_plumes(number, when);
}

Pass Workspace::arguments() const {
    Pass pass = coefficients.arguments();
    pass.transport = flows.transport_table();
    pass.advective = model.sweeps_advectively();
    pass.sources = sources.table();
    std::ranges::copy(model.advection.keys, pass.advection_keys);
    std::ranges::copy(model.diffusion.keys, pass.diffusion_keys);
    std::ranges::copy(model.reaction.keys, pass.reaction_keys);
    reactions.describe(pass);
    sums.describe(pass);
    return pass;
}

} // namespace sim
