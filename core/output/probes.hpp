#pragma once

#include "core/output/probe_weights.hpp"

namespace sim {

/// Reads the state at some places, by linear interpolation among the fluid cells around each.
class Probes {
public:
    /// The places must outlive it. Throws InputError if one lies on land or outside the grid.
    Probes(Workspace& workspace, std::span<const Probe> probes);

    /// Returns the values, ordered by probe and then by species.
    std::vector<double> read(double time) { return read(time, all_); }
    /// The same for the probes with some numbers, of which none may be there twice.
    std::vector<double> read(double time, const std::vector<std::size_t>& numbers);

private:
    void place(double time, const std::vector<std::size_t>& numbers);

    Workspace& workspace_;
    ProbeWeights weights_;
    std::span<const Probe> probes_;
    bool any_moves_;
    std::vector<std::size_t> all_, placed_;
    std::vector<Shares> shares_; ///< as `placed_`
    std::vector<bool> is_own_;   ///< whether the cell of each share is this rank's
    Cell* cells_ = nullptr;      ///< on the device, one for each share
    double* values_ = nullptr;
};

} // namespace sim
