#pragma once

#include "tests/support/run.hpp"

namespace sim::test {

/// Expects the result of `global` from a backend, both on two ranks and with stops. Gives that result.
inline Result expect_same_on_ranks_and_after_stops(std::string_view text, const Settings& settings, Backend backend) {
    SCOPED_TRACE(fmt::format("{}", fmt::join(settings, " ")));
    const std::filesystem::path config = write_config(text);
    Result alone = run_file(config, settings, {backend.device, "global"});
    EXPECT_EQ(difference_between(alone, run_on_ranks(2, config, settings, backend)), "");
    EXPECT_EQ(difference_between(alone, run_with_stops(config, settings, backend)), "");
    return alone;
}

} // namespace sim::test
