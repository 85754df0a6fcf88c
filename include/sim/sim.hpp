// All that a C++ program needs of the library. It includes no CUDA, HDF5 or TOML header, and compiles as C++17 too.
#pragma once

#include <sim/catalogue.hpp>
#include <sim/device_array.hpp>
#include <sim/simulation.hpp>
