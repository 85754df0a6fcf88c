#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

/// Sums the species over the named regions.
class Regions {
public:
    /// Throws InputError if a region holds no fluid.
    explicit Regions(Workspace& workspace);

    /// Appends the values by region, then by species, and then in the order of `series_of_a_region`.
    void read(std::vector<double>& values) const;

private:
    /// The part of a region that lies on this rank.
    struct Part {
        Box hull;
        Array inside;    ///< a byte for each cell of the hull
        Array footprint; ///< the area of each of its columns
    };

    Part part_of(std::size_t number) const;

    Workspace& workspace_;
    std::vector<Part> parts_;
};

} // namespace sim
