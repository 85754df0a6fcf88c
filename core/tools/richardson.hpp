// Richardson's extrapolation of a result to cells of no size, with the order that three grids show.
#pragma once

#include <array>
#include <vector>

namespace sim {

struct Extrapolation {
    static constexpr double lowest_order = 0.5, highest_order = 2;

    /// `results` are series of equal length, from the coarsest grid to the finest, and `sizes` are those of the cells.
    /// `scatter` is how far a result may move with where the cells' centres happen to lie, as a peak does.
    Extrapolation(const std::array<std::vector<double>, 3>& results, const std::array<double, 3>& sizes,
                  double scatter);

    std::vector<double> limit;
    double doubt = 0; ///< how far out the limit may be. Of results that swing to and fro, it is only the finest
    double order = 1;
    bool closes_in = true; ///< false if the results go on changing the same way, more slowly than at the lowest order
};

} // namespace sim
