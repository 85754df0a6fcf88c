// Tries a steady and a sudden source in each cell, at each time that a backward run passes.
#pragma once

#include "core/inverse/evidence.hpp"
#include "core/inverse/posterior.hpp"

#include <sim/locate.hpp>

namespace sim {

/// Beforehand, both kinds of release are equally probable, and so are all starts before the last observation. But half
/// of the steady sources have been running since the start of the run.
class SourceSearch {
public:
    /// Takes the whole backward run. Throws as that does.
    SourceSearch(BackwardRun& run, const Evidence& evidence, int released, std::optional<Release> only,
                 double temperature, const GoesOn& progress);

    Posterior steady, sudden;
    double best_gain = 0;
    double longest_gap = 0; ///< between two starts that were tried, where any cell fitted

    bool favours_sudden() const { return sudden.log_evidence() > steady.log_evidence(); }
    const Posterior& more_probable() const { return favours_sudden() ? sudden : steady; }

private:
    void try_a_start(double time);
    std::vector<CellFit> good_fits(Release release);

    BackwardRun& run_;
    const Evidence& evidence_;
    int released_;
    std::optional<Release> only_;
    double temperature_, first_, last_, tried_;
    std::size_t fitting_cells_ = 0;  ///< at the last start that was tried
    std::array<SourceFits, 2> fits_; ///< by `Release`
};

} // namespace sim
