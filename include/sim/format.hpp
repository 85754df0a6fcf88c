// Counts and sizes as the program's messages spell them.
#pragma once

#include <string>
#include <string_view>

namespace sim {

/// "1 step", "1,200 steps".
std::string counted(std::size_t count, std::string_view noun);
/// "3.2 GiB".
std::string bytes_text(double bytes);

} // namespace sim
