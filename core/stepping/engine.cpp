#include "core/stepping/engine.hpp"

#include "core/base/text.hpp"
#include "core/runtime/initial_state.hpp"
#include "core/runtime/stages.hpp"
#include "core/stepping/autotuner.hpp"
#include "core/stepping/lost_changes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace sim {
namespace {

/// On a larger grid, `sim check` leaves out the trial steps that settle the automatic step.
constexpr Index most_cells_tried_in_a_check = 1 << 21;

Partition partition_for(const RunPlan& plan, int least_layers, std::vector<double> weights) {
    const Decomposition& decomposition = plan.decomposition;
    const Cell cells = plan.model.grid.domain().cells;
    if (decomposition.axis < 0) return {0, {0, cells.x}};
    weights.resize(static_cast<std::size_t>(cells[decomposition.axis]), 1);
    return balanced_partition(decomposition.axis, weights, plan.context.communicator.size(), least_layers,
                              decomposition.unit());
}

/// One halo serves every strategy. On a GPU, a thread of `fused` may read a whole vector of cells past either end of a
/// row, and a thread of the other strategies three rows past the last row.
Layout layout_for(const RunPlan& plan, bool gpu, const Partition& parts, int margin) {
    const int radius = plan.equations.radius(), dimensions = plan.model.grid.dimensions(),
              rank = plan.context.communicator.rank();
    Layout layout{
        plan.model.grid.domain(), {8, dimensions > 1 ? radius + (gpu ? 3 : 0) : 0, dimensions > 2 ? radius : 0}, parts};
    if (margin == 0) return layout;
    layout.domain.part = {parts.axis, parts.edges[rank], parts.edges[rank + 1], margin};
    layout.halo = layout.halo.moved(parts.axis, margin);
    return layout;
}

/// Returns the memory that a run needs. Throws InputError if the device has less.
std::size_t checked_memory(const RunPlan& plan, const Device& device, const Layout& layout) {
    const Communicator& communicator = plan.context.communicator;
    const auto threads = static_cast<std::size_t>(device.threads());
    const std::size_t of_threads = ReactionSolver::bytes_of_threads(plan.equations, device);
    const std::size_t needed =
        Workspace::bytes(plan, layout) + of_threads + ReactionSolver::bytes(plan.equations, device, layout) +
        BoundaryCells::bytes_of_marks(plan.equations, device, layout) +
        (ErrorControl::may_compare(plan.equations) ? TrialSteps::bytes(plan.equations, layout) : 0) +
        (plan.equations.is_nonlinear() ? Rollback::bytes(plan.equations, layout) : 0);
    const std::size_t available = device.available_memory() / (device.is_gpu() ? 1 : communicator.size_on_machine()) +
                                  std::min(of_threads, device.thread_memory() * threads);
    if (needed > available)
        plan.model.grid_origin.reject(
            fmt::format("needs {} of memory, and the {} has {}", bytes_text(static_cast<double>(needed)),
                        device.is_gpu() ? "GPU" : "machine", bytes_text(static_cast<double>(available))) +
                (communicator.is_alone() ? "" : " for each rank"),
            of_threads > available ? "the reactions need that whatever the grid; use fewer species, or device = \"cpu\""
            : plan.model.doubles   ? "use fewer cells, or precision = \"single\""
                                   : "use fewer cells");
    return needed;
}

} // namespace

Layout Engine::lay_out(int margin, std::vector<double> weights) {
    Layout layout = layout_for(plan_, device_->is_gpu(), partition_for(plan_, margin, std::move(weights)), margin);
    memory_bytes_ = checked_memory(plan_, *device_, layout);
    return layout;
}

Engine::Engine(std::unique_ptr<const Config> config, const RunContext& context, std::unique_ptr<Device> device,
               const std::string& earlier_choice)
    : config_(std::move(config)), device_(std::move(device)), plan_(*config_, context),
      io_(std::make_unique<IoThread>(config_->settings.launch != Launch::sync)) {
    const double start = model().timing.start;
    Layout layout = lay_out(plan_.decomposition.reach);
    device_->queues = config_->settings.launch != Launch::sync;
    Autotuner tuner(plan_, *device_, earlier_choice); // compiles while the rest is set up
    if (!communicator().is_alone())
        layout = lay_out(plan_.decomposition.reach * tuner.most_steps_in_a_pass(),
                         model().has_land() ? Workspace::fluid_cells_by_layer(plan_, *device_, layout, *io_)
                                            : std::vector<double>());

    workspace_ = std::make_unique<Workspace>(plan_, *device_, layout, *io_);
    Workspace& workspace = *workspace_;
    for (const std::vector<Probe>* places : {&model().probes, &model().sites})
        for (const Probe& probe : *places)
            workspace.coefficients.land().cell_at(probe.at); // rejects a bad probe before the slow set-up
    controller_ = std::make_unique<TimeStepController>(workspace);

    // These must not first wait for the compiler while a CUDA graph is recorded.
    workspace.reactions.kernel();
    workspace.nonlinear.load();
    workspace.sorption.load();
    workspace.sources.activate(start);
    integrator_ = std::make_unique<TimeIntegrator>(workspace, *controller_,
                                                   tuner.choose(workspace, controller_->first_interval()));
    controller_->use(integrator_->launcher().strategy());
    basis_of_choice_ = tuner.basis();
    if (tuner.took_steps()) {
        workspace.sums.clear();
        set_initial_state(workspace.coefficients, workspace.state);
    }
    budget_ = std::make_unique<MassBudget>(workspace, *integrator_);
    if (context.goes_backward) return;

    workspace.statistics.clear();
    release_what_is_due(workspace, start);
    workspace.statistics.observe(start, 0, {layout.domain.box()});
    if (!context.only_checks || layout.domain.whole().count() <= most_cells_tried_in_a_check)
        controller_->check_first_interval();
    refuse_lost_changes(workspace, *controller_);
    if (context.only_checks) return;
    integrator_->launcher().rehearse(controller_->first_interval());
    workspace.forcing.read_ahead();
}

} // namespace sim
