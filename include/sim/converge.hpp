// Estimates the error that a config's grid causes, from runs on three grids. No file is written.
#pragma once

#include <sim/simulation.hpp>

#include <algorithm>
#include <optional>

namespace sim {

/// The config's grid, with its cells made smaller or larger.
struct ScaledGrid {
    double fineness = 1;           ///< how many of its cells span one of the config's
    double cell_size = 0;          ///< the mean, in metres, along the first axis that is scaled
    std::vector<Setting> settings; ///< turn the config's grid into this one
};

struct GridRun {
    ScaledGrid grid;
    Overview overview;
    Summary summary;
};

/// How right one result of the config's own grid is.
struct GridError {
    enum class Of : unsigned char { peak, mass, probe };

    Of of = Of::peak;
    std::string species, probe, units;
    double background = 0;      ///< from which the values are counted; a peak is the largest departure from it
    std::vector<double> values; ///< in each run: at the end or, of a probe, the sample that is largest in size
    double error = 0;           ///< as a share of the converged value; of a probe, the largest at any time
    double order = 0;           ///< with which it falls
    /// The cell size that would meet the tolerance, and no more than the present one. A peak that is infinite has none.
    std::optional<double> cell_size;
    /// The grids are too far from that size. The error is then a guess, and the cells may have to be smaller still.
    bool is_rough = false;
    bool is_a_trace = false; ///< it is under a millionth of the most that there has been, and is judged against that
};

struct Convergence {
    std::vector<GridRun> runs; ///< from the coarsest to the finest
    std::vector<GridError> errors;
    ScaledGrid needed; ///< for all the errors that have a `cell_size`

    /// Whether one of those errors is rough, and so `needed` too.
    bool is_rough() const {
        return std::ranges::any_of(errors, [](const GridError& error) { return error.cell_size && error.is_rough; });
    }
};

/// `progress(grid, share)` is called often during each run. Throws InputError and RunError.
Convergence converge(const Options& options, double tolerance,
                     const std::function<void(const ScaledGrid&, double)>& progress = {});

} // namespace sim
