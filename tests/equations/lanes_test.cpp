// The tables with which the lanes of a warp integrate a large mechanism, carried out here on the host.
#include "core/config/read_config.hpp"
#include "core/equations/lane_schedule.hpp"
#include "core/equations/mass_action.hpp"
#include "core/equations/memory_banks.hpp"
#include "tests/support/run.hpp"

#include <random>

namespace sim::test {
namespace {

constexpr std::size_t lanes = 32;

double scaled(double sum, int scale, const Values& places) {
    return scale == LaneOperation::inverts ? -1 / sum : sum * places[scale];
}

/// Every lane of a round reads before any of them writes.
void take_rounds(std::span<const LaneOperation> operations, Values& places) {
    const auto place = [](unsigned short offset) { return static_cast<int>(offset / sizeof(double)); };
    std::array<double, lanes> sums{};
    for (std::size_t first = 0; first < operations.size(); first += lanes) {
        const Values before = places;
        for (std::size_t lane = 0; lane < lanes; ++lane) {
            const LaneOperation& own = operations[first + lane];
            sums[lane] += before[place(own.a)] * before[place(own.b)];
            if (own.target != 0)
                places[place(own.target)] = scaled(std::exchange(sums[lane], 0), place(own.scale), before);
        }
    }
}

TEST(Lanes, WorkOutSumsThatNeedEachOther) {
    constexpr int given = 40, all = 700;
    std::mt19937 random(1); // NOLINT(cert-msc*,bugprone-random-generator-seed): a test must repeat
    std::uniform_real_distribution value(0.5, 1.0);
    Values expected{0, 1, 0};
    while (std::ssize(expected) < given) expected.push_back(value(random));
    const Values inputs = expected;

    std::vector<SumOfProducts> sums;
    for (int target = given; target < all; ++target) {
        const auto earlier = [&] { return 3 + static_cast<int>(random() % (target - 3)); };
        SumOfProducts& sum = sums.emplace_back(SumOfProducts{target, {}, target % 3 == 0 ? earlier() : 1 + target % 2});
        double total = 0;
        for (auto count = 1 + random() % (target % 9 == 0 ? 70 : 6); count > 0; --count) {
            const int place = earlier();
            sum.products.push_back({place, sum.scale == LaneOperation::inverts ? place : 3 + place % (given - 3)});
            total += expected[place] * expected[sum.products.back().b];
        }
        if (!(std::abs(scaled(total, sum.scale, expected)) < 1e3) ||
            std::abs(scaled(total, sum.scale, expected)) < 1e-3) {
            sum = {target, {{3, 4}}};
            total = expected[3] * expected[4];
        }
        expected.push_back(scaled(total, sum.scale, expected));
    }

    int used = all;
    std::vector<LaneOperation> operations = schedule_on_lanes(with_short_sums(sums, used));
    EXPECT_GT(used, all) << "no long sum was split";
    const std::vector<int> moved =
        spread_over_banks(operations, std::vector(operations.size() / lanes, 1), given, used);
    Values places = inputs;
    places.resize(static_cast<std::size_t>(std::ranges::max(moved)) + 1, std::nan(""));
    take_rounds(operations, places);
    for (int n = 0; n < all; ++n) EXPECT_NEAR(places[moved[n]], expected[n], 1e-9 * (1 + std::abs(expected[n]))) << n;
}

std::optional<MassAction> mass_action_of(const std::string& rate_of_c) {
    const std::unique_ptr<Config> config = read_config(options_for(write_config(R"toml(
        grid.x = { range = [0, 1], cells = 4 }
        time.duration = 1
        reactions = [{ equation = "a + b -> 0.25 c", constant = "3 + x" }, { equation = "c -> 2 a", constant = 5 }]
        species = { a = {}, b = {}, c = {} }
    )toml"),
                                                                   {"species.c.rate=" + rate_of_c}));
    std::vector<formula::Id> rates;
    for (const Species& species : config->model.species) rates.push_back(species.rate.id);
    return MassAction::of(config->model.graph, rates);
}

TEST(MassAction, FindsEachReactionOnceAndMultipliesFormulasOut) {
    const MassAction found = mass_action_of("-(a - b / x) * c^2").value_or(MassAction{});
    std::map<std::vector<int>, Values> yields;
    for (int n = 0; const MassAction::Speed& speed : found.speeds) {
        for (const std::map<int, double>& own : found.yields)
            yields[speed.reactants].push_back(own.contains(n) ? own.at(n) : 0);
        ++n;
    }
    const decltype(yields) expected{
        {{0, 1}, {-1, -1, 0.25}}, {{2}, {2, 0, -1}}, {{0, 2, 2}, {0, 0, -1}}, {{1, 2, 2}, {0, 0, 1}}};
    EXPECT_EQ(yields, expected);
    EXPECT_FALSE(mass_action_of("a / (1 + c)"));
}

} // namespace
} // namespace sim::test
