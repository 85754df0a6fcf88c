#include "core/runtime/strategy.hpp"

#include "core/gpu/device.hpp"
#include "core/gpu/fused/tiles.hpp"
#include "core/gpu/sizes.hpp"

#include <algorithm>

namespace sim {
namespace {

class FusedStrategy : public Strategy {
public:
    explicit FusedStrategy(const Equations& equations) : equations_(equations), plan_(equations) {}

    std::string_view name() const override { return "fused"; }
    bool textured() const override { return false; }
    Cell halo() const override { return plan_.halo(); }

    std::vector<Code> code() const override {
        if (plan_.stages() == 0) return {};
        if (!equations_.paired()) return {plan_.code(false)};
        return {plan_.code(false), plan_.code(true)};
    }

    void start(Workspace& workspace, const Land& land, const Sources& sources,
               std::vector<std::unique_ptr<Program>> programs) override {
        programs_ = std::move(programs);
        for (const std::unique_ptr<Program>& program : programs_) kernels_.push_back(program->kernel("sim_fused").gpu);
        const std::vector<gpu::Tile> tiles =
            cut_into_tiles(plan_, land, sources, gpu::multiprocessors() * plan_.resident_blocks);
        tiles_ = workspace.keep(tiles);
        tile_count_ = static_cast<int>(tiles.size());
        workspace.reserve_tallies(tile_count_);
    }

    void advance(Workspace& workspace, int first_row, int count) override {
        const bool reacts_apart = equations_.has_local_stage() && !plan_.reacts;
        for (int row = first_row; row < first_row + count; ++row) {
            const bool mirrored = pass_for(workspace, row).mirrored;
            if (reacts_apart && mirrored) workspace.react(pass_for(workspace, row));
            if (!kernels_.empty()) run_pass(workspace, row);
            if (reacts_apart && !mirrored) workspace.react(pass_for(workspace, row));
        }
    }

private:
    void run_pass(Workspace& workspace, int row) const {
        gpu::Fused fused{.pass = pass_for(workspace, row), .tiles = tiles_, .halo = workspace.layout.halo};
        for (; fused.first_species < fused.pass.species; fused.first_species += plan_.batch) {
            fused.flow = workspace.transport[fused.first_species].flow;
            for (int n = 0; n < plan_.batch; ++n) {
                const int species = fused.first_species + n;
                fused.batch[n].from = workspace.state(species).array;
                fused.batch[n].to = workspace.next_state(species).array;
                std::ranges::copy(workspace.transport[species].conductance, fused.batch[n].conductance);
            }
            gpu::launch(kernels_[fused.pass.mirrored ? 1 : 0], {static_cast<unsigned>(tile_count_)},
                        {gpu::warp_size, static_cast<unsigned>(plan_.warps)}, &fused, nullptr);
        }
        workspace.flip();
    }

    const Equations& equations_;
    gpu::FusedPlan plan_;
    std::vector<std::unique_ptr<Program>> programs_;
    std::vector<const void*> kernels_; ///< forward, mirrored
    const gpu::Tile* tiles_ = nullptr;
    int tile_count_ = 0;
};

} // namespace

std::unique_ptr<Strategy> make_fused(const Equations& equations) { return std::make_unique<FusedStrategy>(equations); }

} // namespace sim
