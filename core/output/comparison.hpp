// Compares a run with its observations.
#pragma once

#include "core/output/probes.hpp"

#include <sim/simulation.hpp>

namespace sim {

/// Reads the state where and when each observation was made.
class ObservationSampler {
public:
    /// The number of an observation, and its modelled value.
    using Samples = std::vector<std::pair<std::size_t, double>>;

    explicit ObservationSampler(Workspace& workspace);

    /// Returns the samples of the observations that were made at `now`. All ranks must call it.
    Samples sample(double now);

private:
    const Model& model_;
    std::vector<std::size_t> in_time_; ///< the numbers of the observations, from the first to the last
    Probes probes_;
};

/// The modelled value of each observation, which is NaN until the run has come to it.
struct Modelled {
    std::vector<double> values;

    explicit Modelled(const Model& model) : values(model.observations.size(), std::nan("")) {}

    void take(const ObservationSampler::Samples& samples) {
        for (const auto& [number, value] : samples) values[number] = value;
    }
    /// Returns the values that belong to a part of the model's observations.
    std::span<double> of(std::span<const Observation> part, const Model& model) {
        return std::span(values).subspan(static_cast<std::size_t>(part.data() - model.observations.data()),
                                         part.size());
    }
    std::vector<Misfit> misfits(const Model& model);
};

/// Returns the group of the result that has some observations of one species.
inline std::string group_of(std::span<const Observation> part, const Model& model) {
    return "observations/" + model.species[part[0].species].name;
}

} // namespace sim
