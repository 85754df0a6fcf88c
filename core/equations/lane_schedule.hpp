// Shares sums of products, some of which need the results of others, among the lanes of a warp.
#pragma once

#include "core/scheme/pass.hpp"

#include <vector>

namespace sim {

/// Sets `target` to the sum of the products, times `scale`. All are places among the values that the lanes share.
struct SumOfProducts {
    struct Product {
        int a, b;
    };

    int target;
    std::vector<Product> products;
    int scale = LaneOperation::one; ///< or `LaneOperation::inverts`
};

/// Splits off parts of the long sums, so that no lane is busy for long with one. The places of those parts are counted
/// on from `next_free`. No sum may read the target of a later one.
std::vector<SumOfProducts> with_short_sums(std::vector<SumOfProducts> sums, int& next_free);

/// Returns the operations that work out the result of `with_short_sums`, in an even number of rounds of one for each
/// lane.
std::vector<LaneOperation> schedule_on_lanes(std::vector<SumOfProducts> sums);

} // namespace sim
