// Prints formulas as C++ for either device. Only numbers and fixed words are printed, never a user's text, so no
// formula or name can put code of its own into the source.
#pragma once

#include "core/formula/graph.hpp"

#include <string>

namespace sim::formula {

/// The function that the statements go into. All have `pass`, `clock` and `at`.
enum class Context : std::uint8_t {
    array,  ///< all in double; species come from the state
    source, ///< all in double; species come from `c`
    rates,  ///< as `Number`, and as `Time` what depends on `time` and on no species; species come from `c`
};

struct Result {
    Id value;
    std::string statement; ///< with {} for the value
};

/// `slot_of` gives a scalar its place in the clock's row, and `holds_doubles` tells the type of an array.
std::string print(const Graph& graph, std::span<const Result> results, Context context,
                  const std::function<int(Id)>& slot_of, const std::function<bool(int)>& holds_doubles);

} // namespace sim::formula
