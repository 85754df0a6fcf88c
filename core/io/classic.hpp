#pragma once

#include <cstdint>
#include <filesystem>

namespace sim::netcdf {

/// Where the data of a file in a classic format (CDF-1, 2 or 5) end by its header, which the library has accepted and
/// does not tell. It is 0 for any other file.
std::uintmax_t classic_length(const std::filesystem::path& path);

} // namespace sim::netcdf
