#pragma once

#include <stdexcept>

namespace sim {

/// The config, a data file or an option is wrong. Nothing has been written. `what()` is ready to print: it names the
/// file, the line, the key and the cause.
class InputError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A run could not go on. The records written so far are intact.
class RunError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

} // namespace sim
