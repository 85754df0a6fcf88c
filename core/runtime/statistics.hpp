// The arrays of the statistics. The local stage adds each step to them; this adds the moments between the steps.
#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

class Statistics {
public:
    /// Hands its arrays to the workspace.
    explicit Statistics(Workspace& workspace);

    static std::size_t bytes(const Model& model, const Layout& layout);

    void clear() const;
    /// Takes the present state, which stands for `weight` seconds.
    void observe(double time, double weight) const;

    /// Of one of the output's statistics. It holds doubles.
    const Store& store(std::size_t number) const { return stores_[number].store; }
    /// The values a step ago, of each species that has a statistic with a threshold.
    std::vector<Store> previous_values() const;

    /// Writes a box of one as the output has it, packed.
    void pack(std::size_t number, double now, const Box& box, void* values) const;

private:
    Workspace& workspace_;
    const Model& model_;
    std::vector<OwnedStore> stores_, previous_;
    std::vector<Watch> watches_;
};

} // namespace sim
