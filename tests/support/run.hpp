// Runs configs through the public API, and reads back what they wrote.
#pragma once

#include "tests/support/figures.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <sim/simulation.hpp>

#include <cmath>
#include <numbers>

namespace sim::test {

using std::numbers::pi;
using ::testing::HasSubstr;
using Values = std::vector<double>;
using Settings = std::vector<std::string>; ///< each "key=value"

/// A folder that lasts as long as the process.
const std::filesystem::path& scratch();
/// Writes a config there, under a new name.
std::filesystem::path write_config(std::string_view text);
Options options_for(const std::filesystem::path& config, const Settings& settings);

struct Backend {
    const char *device, *strategy;
};
inline void PrintTo(const Backend& backend, std::ostream* out) { *out << backend.device << ' ' << backend.strategy; }
constexpr Backend cpu{"cpu", "global"}, cpu_fused{"cpu", "fused"}, gpu_global{"gpu", "global"},
    gpu_fused{"gpu", "fused"};
constexpr Backend gpu_backends[] = {{"gpu", "texture"}, gpu_global, {"gpu", "shared"}, gpu_fused};

class Result {
public:
    Overview overview;
    Summary summary;
    std::vector<std::string> warnings;

    /// All of a variable, such as "x" or "probes/cape/oil".
    Values read(const std::string& path) const;
    /// One record of a species; the last by default.
    Values field(const std::string& species, int record = -1) const;
    double probe(const std::string& name, const std::string& species = "c") const {
        return read("probes/" + name + "/" + species).back();
    }
    const Budget& budget(std::size_t species = 0) const { return summary.budget.at(species); }
};

/// Also expects that the backend was the one used, and that every budget closes. Under SIM_TEST_RANKS=N it expects the
/// same result of N ranks too.
Result run_file(const std::filesystem::path& config, Settings settings = {}, Backend backend = cpu);
inline Result run_text(std::string_view config, const Settings& settings = {}, Backend backend = cpu) {
    return run_file(write_config(config), settings, backend);
}

/// The same on several ranks. Throws the InputError of a config that cannot be cut so.
Result run_on_ranks(int count, const std::filesystem::path& config, Settings settings, Backend backend,
                    bool resume = false);
/// The same with a stop after every batch or two, and `--resume` after each.
Result run_with_stops(const std::filesystem::path& config, Settings settings, Backend backend);
/// Of two whole results: the same bits, but for budgets that agree to round-off. Empty where they are alike.
std::string difference_between(const Result& a, const Result& b);

/// The message of the InputError that a config gives before it runs; empty where it gives none.
std::string refusal(std::string_view config, const Settings& settings = {});

/// Why GPU tests are skipped; empty where there is a GPU.
const std::string& why_no_gpu();

#define SIM_NEEDS_GPU()                                                                                                \
    if (!::sim::test::why_no_gpu().empty()) GTEST_SKIP() << "no GPU: " << ::sim::test::why_no_gpu()

/// Tests that run under each strategy of each device.
class OnEveryBackend : public ::testing::TestWithParam<Backend> {
protected:
    void SetUp() override;
    static Result run(std::string_view config, const Settings& settings = {}) {
        return run_text(config, settings, GetParam());
    }
    /// The message of the RunError that a config gives.
    static std::string failure(std::string_view config, const Settings& settings = {});
};

std::vector<Backend> every_backend();
std::string backend_name(const ::testing::TestParamInfo<Backend>& info);

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define SIM_ON_EVERY_BACKEND(Suite)                                                                                    \
    using Suite = OnEveryBackend;                                                                                      \
    INSTANTIATE_TEST_SUITE_P(On, Suite, ::testing::ValuesIn(every_backend()), backend_name)
// NOLINTEND(bugprone-macro-parentheses)

// These pass over land, which both sides must have in the same cells.
double mean_difference(const Values& a, const Values& b);
double largest_difference(const Values& a, const Values& b);
double least(const Values& values);
double most(const Values& values);

/// `function(x, y)` at the centres of a result's 1D or 2D grid.
Values on_grid(const Result& result, const std::function<double(double, double)>& function);

/// The mean of `function(x, y)` there, weighted by a field of even cells.
double mean_over(const Result& result, const Values& field, const std::function<double(double, double)>& function);

/// How far any value of a variable is from one number.
inline double departure(const Values& values, double from) {
    return std::max(most(values) - from, from - least(values));
}

/// The order of convergence from errors at two resolutions, `ratio` apart.
inline double order(double coarse_error, double fine_error, double ratio = 2) {
    return std::log(coarse_error / fine_error) / std::log(ratio);
}

} // namespace sim::test
