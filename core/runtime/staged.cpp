#include "core/runtime/strategy.hpp"

#include <algorithm>

namespace sim {
namespace {

class Staged : public Strategy {
public:
    Staged(const Equations& equations, bool textured) : equations_(equations), textured_(textured) {}

    std::string_view name() const override { return textured_ ? "texture" : "global"; }
    bool textured() const override { return textured_; }
    std::vector<Code> code() const override { return {}; }

    Cell halo() const override {
        const Model& model = equations_.model;
        const int radius = std::max(model.advection.module->radius, model.diffusion.module->radius);
        return {radius, model.grid.dimensions() > 1 ? radius : 0, model.grid.dimensions() > 2 ? radius : 0};
    }

    void start(Workspace& /*workspace*/, const Land& /*land*/, const Sources& /*sources*/,
               std::vector<std::unique_ptr<Program>> /*programs*/) override {}

    void advance(Workspace& workspace, int first_row, int count) override {
        const int stages = equations_.stages(), sweeps = static_cast<int>(equations_.sweep_axes.size());
        for (int row = first_row; row < first_row + count; ++row)
            for (int n = 0; n < stages; ++n) {
                Pass pass = pass_for(workspace, row);
                const int stage = pass.mirrored ? stages - 1 - n : n;
                if (stage < sweeps) {
                    pass.sweep = pass.mirrored ? sweeps - 1 - stage : stage;
                    transport(workspace, *equations_.model.advection.module, pass);
                } else if (stage == sweeps && equations_.diffuses) {
                    transport(workspace, *equations_.model.diffusion.module, pass);
                } else {
                    workspace.react(pass);
                }
            }
    }

private:
    void transport(Workspace& workspace, const Module& module, const Pass& pass) const {
        workspace.device.launch(module.kernels[equations_.model.doubles ? 1 : 0][textured_ ? 1 : 0], &pass,
                                pass.domain.box());
        workspace.flip();
    }

    const Equations& equations_;
    bool textured_;
};

} // namespace

std::unique_ptr<Strategy> make_staged(const Equations& equations, bool textured) {
    return std::make_unique<Staged>(equations, textured);
}

Pass pass_for(const Workspace& workspace, int row) {
    const std::vector<int>& axes = workspace.equations.sweep_axes;
    Pass pass = workspace.pass;
    pass.clock = workspace.clock(row);
    pass.mirrored = workspace.equations.paired() && row % 2 == 0;
    pass.sweep_count = static_cast<int>(axes.size());
    if (pass.mirrored)
        std::ranges::reverse_copy(axes, pass.sweep_axes);
    else
        std::ranges::copy(axes, pass.sweep_axes);
    return pass;
}

} // namespace sim
