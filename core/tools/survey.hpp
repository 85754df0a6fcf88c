// What a file holds, found by opening each variable as a field and adding the keys that it turns out to need.
#pragma once

#include "core/io/dataset.hpp"

namespace sim {

struct Surveyed {
    std::string name, meaning, stored_units;
    Dataset::Request request;
    std::shared_ptr<Dataset> data; ///< null where no key helps
    std::vector<DataError> faults; ///< each was mended in `request`, but for the last where there is no `data`
};

/// Every variable that is no coordinate. With `at_the_surface`, only the level nearest to it. Throws InputError.
std::vector<Surveyed> survey(const std::filesystem::path& file, bool at_the_surface);

/// Of all records or, in a large file, of evenly spaced ones.
struct Scan {
    double least = infinity, most = -infinity;
    std::size_t records = 0;
    std::vector<std::size_t> gaps; ///< for each point, in how many of them

    /// Throws DataError.
    explicit Scan(Dataset& data);

    bool gaps_move() const {
        return std::ranges::any_of(gaps, [&](std::size_t count) { return count % records != 0; });
    }
};

} // namespace sim
