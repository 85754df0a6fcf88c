// Prints formulas as C++ for either device. Only numbers and fixed words are printed, never a user's text, so no
// formula or name can put code of its own into the source.
#pragma once

#include "core/formula/graph.hpp"

#include <string>

namespace sim::formula {

/// The function that the statements go into. All have `pass`, `clock` and `at`.
enum class Context : std::uint8_t {
    array,   ///< all in double; species come from the state
    source,  ///< all in double; species come from `c`
    rates,   ///< as `Number`, and as `Time` what depends on `time` and on no species; species come from `c`
    stencil, ///< all as `Real`; species and arrays come from `cells`, and what is kept from `faces`
};

struct Result {
    Id value;
    std::string statement; ///< with {} for the value
};

/// Where the code finds what it does not compute.
struct Lookups {
    std::function<int(Id)> slot_of;         ///< the place of a scalar in the clock's row
    std::function<bool(int)> holds_doubles; ///< the type of an array
    /// The number of a part of the rates that depends on time alone; see `TimeFit`. Without it such parts are computed.
    std::function<int(Id)> part_in_time;
};

std::string print(const Graph& graph, std::span<const Result> results, Context context, const Lookups& lookups);

} // namespace sim::formula
