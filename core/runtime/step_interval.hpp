#pragma once

#include "core/base/arrays.hpp"
#include "core/base/origin.hpp"

#include <stdexcept>

namespace sim {

/// The longest stable step, and what sets it.
struct StabilityLimit {
    double step = infinity;
    int species = -1; ///< the species whose diffusion sets it, or -1 if the flow does
    Cell at{};
    double time = 0;
    // The steps that advection and explicit diffusion would each allow alone.
    double of_flow = infinity, of_explicit_diffusion = infinity;
};

/// A fault in the step or in the flow that sets it. It counts as bad input before the run, and as a failure during it.
struct StepError : std::runtime_error {
    StepError(const std::string& message, Origin where, std::string help = {})
        : std::runtime_error(message), origin(std::move(where)), hint(std::move(help)) {}
    Origin origin;
    std::string hint;
};

/// A stretch of time that is taken in equal steps.
struct StepInterval {
    double start = 0, end = 0;
    long long steps = 0;
    double step = 0;
    StabilityLimit limit;
    long long last_step = steps - 1; ///< less than this if the run is stopped within the interval

    /// Strang splitting applies half a step of the sources at each end of an interval. Where diffusion is what empties
    /// a source's cell, the cell's value is then off by that half step. This shifts the halves: 1 puts both at the end,
    /// which matches unsplit forward Euler, and -1 puts both at the start, which matches backward Euler.
    double source_shift = 0;

    double middle_of(long long number) const { return start + (static_cast<double>(number) + 0.5) * step; }
    double time_after(long long taken) const {
        return taken == steps ? end : start + static_cast<double>(taken) * step;
    }
};

} // namespace sim
