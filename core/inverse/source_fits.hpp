// Fits a source in each cell to the receptors. With their footprints F, excesses y and variances σ², the best size is
//
//     q = Σ (F y / σ²) / Σ (F² / σ²),
//
// and it lowers the misfit Σ (y - q F)² / σ² by the `gain` q Σ (F y / σ²).
#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

struct CellFit {
    Cell at;
    double gain, size;
    Point offset; ///< of the best place from the cell's centre, in shares of the way to the next one
};

class SourceFits {
public:
    struct Receptor {
        Array footprint;
        double per_sigma, excess_in_sigmas;
    };

    explicit SourceFits(Workspace& workspace);

    /// Fits each cell of the active region, and returns the largest gain. Where that comes near `gain_to_beat`, it also
    /// tries places between the centres.
    double fit(const std::vector<Receptor>& receptors, double gain_to_beat);
    /// Returns the cells in which the last fit has gained more than some amount.
    std::vector<CellFit> above(double gain) const;

private:
    Workspace& workspace_;
    OwnedStore gain_, size_, place_;
    Memory receptors_;
    std::size_t room_ = 0; ///< for so many of those
    double sharpest_ = 0;  ///< the largest Σ F² / σ² of the last fit
};

} // namespace sim
