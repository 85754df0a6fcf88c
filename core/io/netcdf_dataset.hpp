#pragma once

#include "core/io/dataset.hpp"

namespace sim {

/// One variable of one NetCDF file, with its times in the file's order. Throws DataError and netcdf::Error.
std::unique_ptr<Dataset> open_netcdf(const std::filesystem::path& file, const Dataset::Request& request);

} // namespace sim
