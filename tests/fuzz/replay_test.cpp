// The fuzzer's seeds, and the inputs on which it has found a fault.
#include "core/io/csv_dataset.hpp"
#include "tests/fuzz/parsers.hpp"

#include <gtest/gtest.h>

namespace sim {
namespace {

void expect_all(const std::filesystem::path& folder, bool accepted) {
    ASSERT_FALSE(std::filesystem::is_empty(folder));
    for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder))
        EXPECT_EQ(fuzz::feed(csv_text(file)), accepted) << file;
}

TEST(FuzzInputs, GoodOnesAreAccepted) { expect_all("tests/fuzz/inputs/accepted", true); }

TEST(FuzzInputs, BadOnesAreRefused) { expect_all("tests/fuzz/inputs/refused", false); }

} // namespace
} // namespace sim
