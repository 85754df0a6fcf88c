// `texture`, `global` and `shared`: each stage is a pass of its own. They differ in how a GPU reads the state.
#include "core/runtime/stages.hpp"
#include "core/strategies/strategy.hpp"

namespace sim {
namespace {

class KernelPerStage : public Strategy {
public:
    explicit KernelPerStage(StrategyChoice kind) : kind_(kind) {}

    StrategyChoice kind() const override { return kind_; }

    void start(Workspace& /*workspace*/, const Programs& /*programs*/) override {}

    void advance(Workspace& workspace, const StepInterval& steps, int count) override {
        const Reading untextured = kind_ == StrategyChoice::shared ? Reading::tile : Reading::linear;
        const Reading reading = workspace.state.is_textured() ? Reading::texture : untextured;
        run_stage_by_stage(workspace, steps, count, reading);
    }

private:
    StrategyChoice kind_;
};

} // namespace

std::unique_ptr<Strategy> make_kernel_per_stage(StrategyChoice kind) { return std::make_unique<KernelPerStage>(kind); }

} // namespace sim
