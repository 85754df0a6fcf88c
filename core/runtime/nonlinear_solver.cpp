#include "core/runtime/nonlinear_solver.hpp"

#include "core/equations/generated_code.hpp"
#include "core/scheme/nonlinear.hpp"

#include <algorithm>
#include <cmath>

namespace sim {

NonlinearSolver::NonlinearSolver(const Discretisation& equations, Subdomain& subdomain, State& state)
    : stencils_(equations.stencils), model_(equations.model), subdomain_(subdomain), state_(state) {
    if (!equations.has_stencils()) return;
    program_ = std::async(
        std::launch::async,
        [&device = subdomain.device, code = stencil_code(equations, subdomain.device.is_gpu(), state.is_textured())] {
            return device.compile(code);
        });
    for (std::size_t n = 0; n < stencils_.species.size(); ++n)
        for (int copy = 0; copy < std::min(stencils_.stages, 2); ++copy)
            subdomain.operations.set(scratch_[copy].emplace_back(subdomain.allocate(model_.value_bytes())).store,
                                     subdomain.padded(), std::nan(""));
    first_scratch_ = subdomain.keep(std::vector{scratch_[0][0].store});

    const auto table_with = [&](const auto& store_of) {
        std::vector<Store> table;
        for (int s = 0; s < state.species(); ++s) table.push_back(state.present(s));
        for (std::size_t n = 0; n < stencils_.species.size(); ++n) table[stencils_.species[n]] = store_of(n);
        return subdomain.keep(table);
    };
    for (int turn = 0; turn < 2; ++turn, state.flip()) {
        Tables& own = tables_[state.present_copy()];
        for (int copy = 0; copy < stencils_.stages - 1; ++copy)
            own.after[copy] = table_with([&](std::size_t n) { return scratch_[copy][n].store; });
        own.result = table_with([&](std::size_t n) { return result_of(n); });
    }
}

std::size_t NonlinearSolver::bytes(const Discretisation& equations, const Layout& layout) {
    return equations.stencils.species.size() * static_cast<std::size_t>(std::min(equations.stencils.stages, 2)) *
           layout.bytes(layout.full_shape(), equations.model.value_bytes());
}

// An immobile species has no other copy.
const Store& NonlinearSolver::result_of(std::size_t n) const {
    const int s = stencils_.species[n];
    return model_.species[s].mobile ? state_.other(s) : scratch_[0][n].store;
}

void NonlinearSolver::load() {
    if (advance_.cpu != nullptr || advance_.gpu != nullptr || !program_.valid()) return;
    advance_ = program_.get()->kernel("sim_nonlinear");
    bound_ = program_.get()->kernel("sim_bound");
}

void NonlinearSolver::fill_halos(const Store* table) const {
    Cell depth{};
    for (int axis = 0; axis < model_.grid.dimensions(); ++axis) depth = depth.with(axis, stencils_.reach);
    subdomain_.fill_halos(table, state_.species(), depth, subdomain_.layout.full_shape());
}

void NonlinearSolver::advance(Pass pass) {
    load();
    const Box own = subdomain_.layout.domain.box();
    const Tables& tables = tables_[state_.present_copy()];
    NonlinearPass arguments{pass, state_.present_table()};
    arguments.pass.to = arguments.start;
    for (int stage = 0; stage < stencils_.stages; ++stage) {
        arguments.pass.from =
            std::exchange(arguments.pass.to, stage + 1 == stencils_.stages ? tables.result : tables.after[stage]);
        arguments.stage = runge_kutta_stage(stencils_.stages, stage);
        fill_halos(arguments.pass.from);
        subdomain_.device.launch(advance_, &arguments, own);
    }
    for (int s = 0; s < state_.species(); ++s) {
        const auto place = std::ranges::find(stencils_.species, s);
        const bool has_changed = place != stencils_.species.end();
        if (model_.species[s].mobile != has_changed)
            subdomain_.operations.copy(has_changed
                                           ? result_of(static_cast<std::size_t>(place - stencils_.species.begin()))
                                           : state_.present(s),
                                       state_.other(s), own);
    }
    state_.flip();
}

std::vector<double> NonlinearSolver::bounds(Pass pass, const Geometry& cells, bool checks_signs) {
    load();
    const Box own = subdomain_.layout.domain.box();
    NonlinearPass arguments{pass};
    arguments.pass.to = first_scratch_;
    fill_halos(pass.from);
    std::vector<double> largest(stencils_.bounds.size());
    for (; arguments.bound < std::ssize(stencils_.bounds); ++arguments.bound) {
        if (!checks_signs && stencils_.bounds[arguments.bound].checks_a_sign()) continue;
        subdomain_.device.launch(bound_, &arguments, own);
        largest[arguments.bound] =
            subdomain_.communicator.max(subdomain_.operations.largest(scratch_[0][0].store, cells, own, false));
    }
    return largest;
}

} // namespace sim
