// Counts, sizes and times as the program's messages spell them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sim {

/// "1 step", "1,200 steps".
std::string counted(std::size_t count, std::string_view noun);
/// "3.2 GiB".
std::string bytes_text(double bytes);
/// A time of a run, as "2024-10-29T06:00:00Z" if that has an `epoch`, and else in seconds.
std::string instant_text(double seconds, std::optional<double> epoch);

} // namespace sim
