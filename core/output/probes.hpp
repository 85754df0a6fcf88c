#pragma once

#include "core/runtime/workspace.hpp"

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
    struct Share {
        std::size_t probe; ///< its place among `placed_`
        double weight;
        bool is_own; ///< its cell is this rank's
    };

    void place(double time, const std::vector<std::size_t>& numbers);

    Workspace& workspace_;
    std::span<const Probe> probes_;
    bool any_moves_;
    std::vector<std::size_t> all_, placed_;
    std::vector<Share> shares_;
    Cell* cells_ = nullptr; ///< on the device, one for each share
    double* values_ = nullptr;
};

} // namespace sim
