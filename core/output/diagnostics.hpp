#pragma once

#include "core/output/arrows.hpp"
#include "core/output/comparison.hpp"
#include "core/output/regions.hpp"
#include "core/stepping/engine.hpp"

namespace sim {

/// Derives from an engine's present state whatever a result or a picture holds. It changes nothing that the steps read.
class Diagnostics {
public:
    explicit Diagnostics(Engine& of);

    Engine& engine;

    /// The config's scene, with the points at which the flow is drawn.
    const graphics::Scene& scene() const { return scene_; }
    /// Returns the value of each species at each probe.
    std::vector<double> probes() { return probes_.read(engine.now()); }
    /// Returns the values of the probes and the regions, in the order of `sampled_paths`.
    std::vector<double> samples();
    /// Returns the modelled values of the observations that were made at the present time.
    ObservationSampler::Samples observed() { return observed_.sample(engine.now()); }
    /// Returns the velocity at the points of the scene's lattice.
    std::vector<float> arrows();

    /// Calls `visit` for each species and formula that a record holds. Its values are in the run's precision.
    void each_field(const std::function<void(const std::string& name, const Packer& pack)>& visit);

    struct Cells {
        std::vector<unsigned char> fluid; ///< empty if there is no land
        std::vector<double> breadths;     ///< the thickness or the cross-section; empty if that is 1
    };
    /// Returns the land mask and the breadths of a slab on the root, and empty vectors on the other ranks.
    Cells cells(const Box& slab);

private:
    Workspace& workspace_;
    const Model& model_;
    Probes probes_;
    ObservationSampler observed_;
    Regions regions_;
    Arrows arrows_;
    graphics::Scene scene_;
};

} // namespace sim
