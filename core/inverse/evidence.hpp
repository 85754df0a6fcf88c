// What the observations say of an unknown source: how far they exceed the run without it, and how surely.
#pragma once

#include "core/inverse/backward_run.hpp"

namespace sim {

/// Each receptor costs a footprint, so neighbouring samples of a long series are averaged into one.
struct Evidence {
    struct Receptor {
        double excess, sigma;
        bool has_a_signal;
    };

    /// It takes the observations of the species that `released` leads to. `baseline` has a value for each observation,
    /// or NaN. Throws InputError if none of them shows a source.
    Evidence(const Model& model, int released, std::span<const double> baseline);

    std::vector<Receptor> receptors;
    std::vector<Sample> samples;
    std::vector<std::size_t> observations; ///< their numbers in the model, by sample

    /// Returns the sum of the squared excesses over their variances, which is the misfit of no source at all.
    double squares() const;
    std::size_t signals() const;
    /// Returns the number of an observation in the receptor that a source misses most. `added` has what one unit of
    /// that source adds to each observation.
    std::size_t most_missed(std::span<const double> added, double size) const;
    double time_of_the_signals() const; ///< their mean
    double last_time() const { return std::ranges::max(samples, {}, &Sample::time).time; }
};

} // namespace sim
