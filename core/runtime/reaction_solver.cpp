#include "core/runtime/reaction_solver.hpp"

#include "core/kernels/gpu/sizes.hpp"
#include "core/scheme/integrators.hpp"

#include <algorithm>

namespace sim {
namespace {

bool takes_warps(const Discretisation& equations, const Device& device) {
    return device.is_gpu() && equations.chemistry.for_warps();
}

bool keeps_matrices(const Discretisation& equations, const Device& device) {
    return device.is_gpu() && equations.chemistry.has_a_large_matrix() && !takes_warps(equations, device);
}

/// Whether the Jacobian and the stages of a thread overflow its registers by so much that the first cache of a
/// multiprocessor holds those of only one block. A second block then slows both down.
bool fills_the_cache(const Discretisation& equations) {
    constexpr std::size_t vectors = 8, room = 1900;
    const Chemistry& chemistry = equations.chemistry;
    return equations.species.size() <= few_species && chemistry.matrix_bytes() > 0 &&
           chemistry.matrix_bytes() + vectors * equations.species.size() * sizeof(double) > room;
}

/// Returns the most blocks that can share the local stage. A large matrix leaves a multiprocessor room for two.
Index most_blocks(const Discretisation& equations, const Device& device, const Layout& layout) {
    constexpr std::size_t most_bytes = std::size_t{3} << 30U;
    if (takes_warps(equations, device)) return layout.domain.box().count();
    const Index useful = (layout.domain.box().count() + gpu::small_block_size - 1) / gpu::small_block_size;
    if (!keeps_matrices(equations, device))
        return fills_the_cache(equations) ? std::min<Index>(useful, device.processors()) : useful;
    const auto affordable =
        static_cast<Index>(most_bytes / (equations.chemistry.matrix_bytes() * gpu::small_block_size));
    return std::min({useful, affordable, 2 * Index{device.processors()}});
}

const LaneOperation* keep_lane_operations(const Discretisation& equations, Subdomain& subdomain) {
    const std::optional<WarpKinetics>& kinetics = equations.chemistry.for_warps();
    return kinetics && subdomain.device.is_gpu() ? subdomain.keep(kinetics->tables.get().operations) : nullptr;
}

Kernel local_kernel(const Discretisation& equations, const Subdomain& subdomain, const Program& program) {
    const Device& device = subdomain.device;
    Kernel kernel = program.kernel("sim_react");
    if (!device.is_gpu()) return kernel;
    kernel.threads = takes_warps(equations, device) ? gpu::warp_size : gpu::small_block_size;
    kernel.blocks = static_cast<int>(std::min<Index>(most_blocks(equations, device, subdomain.layout),
                                                     device.resident_blocks(kernel, kernel.threads)));
    return kernel;
}

} // namespace

ReactionSolver::ReactionSolver(const Discretisation& equations, Subdomain& subdomain,
                               std::shared_future<std::shared_ptr<Program>> program, BudgetSums& sums)
    : equations_(equations), device_(subdomain.device),
      kernel_(std::async(std::launch::deferred,
                         [&equations, &subdomain, program = std::move(program)] {
                             return local_kernel(equations, subdomain, *program.get());
                         })),
      matrix_operations_(subdomain.keep(equations.chemistry.operations())),
      lane_operations_(keep_lane_operations(equations, subdomain)),
      tolerances_(subdomain.keep(std::vector<double>(equations.species.size()))),
      matrices_(device_.allocate(bytes(equations, device_, subdomain.layout))) {
    constexpr Index most_resident = 32; // blocks on a multiprocessor
    if (device_.is_gpu())
        sums.reserve(static_cast<int>(
            std::min(most_blocks(equations, device_, subdomain.layout), most_resident * device_.processors())));
}

std::size_t ReactionSolver::bytes(const Discretisation& equations, const Device& device, const Layout& layout) {
    if (!keeps_matrices(equations, device)) return 0;
    return static_cast<std::size_t>(most_blocks(equations, device, layout)) * gpu::small_block_size *
           equations.chemistry.matrix_bytes();
}

std::size_t ReactionSolver::bytes_of_threads(const Discretisation& equations, const Device& device) {
    const Chemistry& chemistry = equations.chemistry;
    if (takes_warps(equations, device))
        return static_cast<std::size_t>(device.threads()) * (1024 + chemistry.vector_bytes() / gpu::warp_size);
    return static_cast<std::size_t>(device.threads()) *
           (chemistry.vector_bytes() + (keeps_matrices(equations, device) ? 0 : chemistry.matrix_bytes()));
}

void ReactionSolver::describe(Pass& pass) const {
    pass.matrix_operations = matrix_operations_;
    pass.lane_operations = lane_operations_;
    pass.matrices = static_cast<double*>(matrices_.get());
    pass.relative_tolerance = equations_.relative_tolerance();
    pass.loose_tolerance = equations_.loose_tolerance();
    pass.absolute_tolerances = tolerances_;
    pass.longest_substep = longest_substep;
    // A quick step samples the rates at fewer times. If nothing moves, the reactions' own error is all there is.
    pass.longest_quick_step = equations_.transports() ? longest_substep / 3 : 0;
}

} // namespace sim
