#pragma once

#include "tests/support/run.hpp"

#include <algorithm>

namespace sim::test {

/// The files of configs/. Tests run in the root of the checkout.
inline std::vector<std::filesystem::path> examples() {
    std::vector<std::filesystem::path> paths{std::filesystem::directory_iterator("configs"), {}};
    std::erase_if(paths, [](const std::filesystem::path& path) { return path.extension() != ".toml"; });
    std::ranges::sort(paths);
    return paths;
}

using Example = ::testing::TestWithParam<std::filesystem::path>;

inline std::string example_name(const ::testing::TestParamInfo<std::filesystem::path>& info) {
    return info.param.stem();
}

} // namespace sim::test
