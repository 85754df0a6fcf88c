// Random cases for the tests of properties. They come from a fixed seed; RC_PARAMS="seed=7 max_success=1000" tries
// others.
#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>

namespace sim::test {

/// A whole number from 0 up, within a property or a generator.
inline int below(int count) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, count)); }

template <class Property> void expect_of_draws(int count, Property property) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread runs yet
    setenv("RC_PARAMS", fmt::format("seed=1 max_success={}", count).c_str(), 0);
    EXPECT_TRUE(rc::check(property));
}

} // namespace sim::test
