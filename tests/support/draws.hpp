// Random cases for the tests of properties. They come from a fixed seed; RC_PARAMS="seed=7 max_success=1000" tries
// others.
#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <sstream>

namespace sim::test {

/// A whole number from 0 up, within a property or a generator.
inline int below(int count) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, count)); }

template <class Property> void expect_of_draws(int count, Property property) {
    rc::detail::TestParams draws = rc::detail::configuration().testParams;
    if (std::getenv("RC_PARAMS") == nullptr) { // NOLINT(concurrency-mt-unsafe): nothing sets it
        draws.seed = 1;
        draws.maxSuccess = count;
    }
    const rc::detail::TestResult result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), draws);
    std::ostringstream message;
    printResultMessage(result, message);
    EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
}

} // namespace sim::test
