// Takes pictures of an engine between its steps. That changes nothing which the steps read.
#pragma once

#include "core/output/diagnostics.hpp"
#include "core/view/camera.hpp"

namespace sim {

/// Evaluates the present heights of a flow model's layers in a box, into room for two doubles for each of its cells.
LayerHeights present_heights(Engine& engine, const Box& box, void* room);

class Snapshots {
public:
    explicit Snapshots(const graphics::Scene& scene) : camera_(scene) {}

    /// Returns a picture without the time series of the probes and the budgets.
    graphics::Picture take(Diagnostics& diagnostics, const graphics::Wish& wish);

private:
    LayerHeights heights(Engine& engine);
    TypedStore subject(Engine& engine, int quantity);

    Camera camera_;
    Memory heights_;
    Memory derived_; ///< the values of a formula or a statistic
};

} // namespace sim
