#include "core/runtime/stages.hpp"
#include "core/runtime/strategy.hpp"

namespace sim {

namespace {

class Staged : public Strategy {
public:
    Staged(const Equations& equations, StrategyChoice kind) : equations_(equations), kind_(kind) {}

    StrategyChoice kind() const override { return kind_; }

    void start(Workspace& workspace, const Land& /*land*/, const Sources& /*sources*/,
               const Programs& /*programs*/) override {
        const Reading untextured = kind_ == StrategyChoice::shared ? Reading::tile : Reading::linear;
        runner_ = std::make_unique<StageRunner>(workspace, workspace.textured ? Reading::texture : untextured);
    }

    void advance(Workspace& workspace, int first_row, int count) override {
        for (int row = first_row; row < first_row + count; ++row)
            for (int place = 0; place < equations_.stages(); ++place) runner_->run(stage_of(workspace, row, place));
    }

private:
    const Equations& equations_;
    StrategyChoice kind_;
    std::unique_ptr<StageRunner> runner_;
};

} // namespace

std::unique_ptr<Strategy> make_staged(const Equations& equations, StrategyChoice kind) {
    return std::make_unique<Staged>(equations, kind);
}

} // namespace sim
