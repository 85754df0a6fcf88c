// Feeds any bytes to the parsers, for libFuzzer and for the test that replays tests/fuzz/inputs.
#pragma once

#include <string_view>

namespace sim::fuzz {

/// The first line names the parser: formula, equation, csv or profile. Gives whether it accepted the rest. Throws
/// std::logic_error where it broke its contract.
bool feed(std::string_view input);

} // namespace sim::fuzz
