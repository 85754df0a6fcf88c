// What bad input is told.
#include "tests/support/run.hpp"

#include <fmt/format.h>

#include <map>

namespace sim::test {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;

constexpr std::string_view valid = R"toml([grid]
x = { range = [0, 10], cells = 10 }
y = { range = [0, 5], cells = 5 }
[time]
duration = 1
[species.oil]
units = "kg/m3"
)toml";

std::string with(std::string_view more) { return refusal(std::string(valid) + std::string(more)); }

TEST(Errors, ShowTheLineThePlaceAndAHint) {
    EXPECT_EQ(with(""), "");
    EXPECT_THAT(with("rate = \"-2 * oill\""), EndsWith(R"(.toml:8:14: error: unknown name 'oill' in species.oil.rate
    8 | rate = "-2 * oill"
      |              ^~~~ did you mean 'oil'?)"));
    EXPECT_THAT(with("rate = \"\"\"\n1 +\n  µ + 2\"\"\""), HasSubstr(".toml:10:3: error: unknown name 'µ'"));
    EXPECT_THAT(with("difusivity = 1"),
                AllOf(HasSubstr(":8:1: error: unknown key 'species.oil.difusivity'"), HasSubstr("'diffusivity'?")));
    EXPECT_THAT(with("initial = 5 kg/m3"), AllOf(HasSubstr(":8:"), HasSubstr("go in straight quotes")));
}

TEST(Errors, NameTheKeyAndTheCause) {
    const std::pair<const char*, const char*> cases[] = {
        {"time.duration=5 m", "time.duration must be a time"},
        {"time.duration=5 dais", "unknown unit 'dais'"},
        {"species.oil.diffusivity=0.5 m2/s * (1 + x)", "name the quantity under [parameters]"},
        {"time.duration=1 h 30", "has a second number"},
        {"time.start=2024-10-29 0600", "is not a date that can be read"},
        {"species.oil.rate=-0.1 / year * oil", "a formula holds no units"},
        {"boundary.left=wall", "west and east"},
        {"run.launch=graph", "needs a GPU"},
        {"run.fused.warps=2", "only steps, width and rows on the CPU"},
        {"time.duration=-1", "time.duration must be more than zero"},
        {"time.end=2", "time.duration and time.end are alternatives"},
        {"time.start=29/10/2024", "is not a date that can be read"},
        {"time.courant=1.5", "must be at most 1"},
        {"time.step=1e-30", "would never end"},
        {"grid.x.cells=0", "grid.x.cells must be a whole number"},
        {"grid.x.cells=2.5", "grid.x.cells must be a whole number"},
        {"grid.x.range=[3, 1]", "grid.x.range must rise"},
        {"grid.x={ edges = [0, 2, 1] }", "must be above the edge before it"},
        {"grid.lon={ range = [0, 1], cells = 1 }", "grid.x and grid.lon are alternatives"},
        {"grid.mask=0", "leaves no fluid cell"},
        {"grid.mask=t < 1", "grid.mask cannot depend on time"},
        {"grid.refine=2", "needs grid.like"},
        {"species.oil.initial=1 / (x - 0.5)", "is not finite at x = 0.5, y = 0.5"},
        {"species.oil.initial=3 m/s", "must be a value of oil"},
        {"species.oil.initial=2 * (x", "never closed"},
        {"species.oil.initial=1,5", "write decimals with a point"},
        {"species.oil.initial=z", "this grid's axes are: x, y"},
        {"species.oil.retardation=2 * oil", "cannot depend on a species"},
        {"species.oil.diffusivity=x - 3", "negative or not finite"},
        {"species.oil.diffusivity=[1, 2, 3]", "one value for each axis"},
        {"species.oil.diffusivity=1 m/s", "must be an area per time"},
        {"species.oil.boundary.west=wall", "belongs in [boundary]"},
        {"species.time={}", "is reserved"},
        {"species={}", "has no species"},
        {"parameters.oil=1", "'oil' is defined twice"},
        {"parameters={ a = \"b\", b = \"a\" }", "defined in terms of itself"},
        {"advection.velocity=[1]", "one value for each axis"},
        {"advection.velocity=[\"sqrt(x - 3)\", 0]", "is not finite"},
        {"advection.module=superbe", "did you mean 'superbee'?"},
        {"advection.mc.limit=2", "unknown key 'advection.mc.limit'"},
        {"boundary.west=periodic", "only one end of x periodic"},
        {"boundary.top=wall", "which the grid lacks"},
        {"boundary.west=1", "write { value = ... }"},
        {"boundary.west={ transfer = 1 }", "boundary.west.value is required"},
        {"sources=[{ species = \"oil\", at = [11, 1], rate = 1 }]", "nearest fluid cell is at x = 9.5"},
        {"sources=[{ species = \"oil\", at = [1, 1], rate = \"5 kg\" }]", "must be an amount per time of oil"},
        {"sources=[{ species = \"oill\", at = [1, 1], rate = 1 }]", "did you mean 'oil'?"},
        {"sources=[{ species = \"oil\", region = \"x > 99\", rate = 1 }]", "is zero at the centre of every"},
        {"probes=[{ name = \"a/b\", at = [1, 1] }]", "cannot name a group"},
        {"output.times=[2]", "lies outside the run"},
        {"output.every=1e-12", "more than 100 million records"},
        {"run.strategy=texture", "needs a GPU"},
        {"run.precision=half", "unknown value 'half'"},
    };
    for (const auto& [setting, message] : cases) EXPECT_THAT(refusal(valid, {setting}), HasSubstr(message)) << setting;
}

TEST(Errors, ANameAloneKeepsItsUnits) {
    EXPECT_THAT(refusal(valid, {"parameters.u=5 km", "advection.velocity=[\"u\", 0]"}),
                HasSubstr("must be a velocity, but a term in m stands"));
    EXPECT_EQ(refusal(valid, {"parameters.u=5\u00a0km/h", "advection.velocity=[\"u\", 0]"}), "");
}

TEST(Errors, APointOnLandNamesTheNearestFluid) {
    EXPECT_THAT(refusal(valid, {"grid.mask=x < 4", "probes=[{ name = \"a\", at = [6, 2.2] }]"}),
                AllOf(HasSubstr("lies on land"), HasSubstr("x = 3.5, y = 2.5")));
}

TEST(Limits, AreRefusedBeforeAnyWork) {
    EXPECT_THAT(with("#" + std::string(std::size_t{16} << 20U, ' ')), HasSubstr("at most 16 MiB"));
    std::string crowd;
    for (int n = 0; n < 1000; ++n) crowd += fmt::format("[species.c{}]\n", n);
    EXPECT_THAT(with(crowd), HasSubstr("the limit is 1,000"));
    EXPECT_THAT(refusal(valid, {"grid.x.cells=1000000", "grid.y.cells=1000000"}), HasSubstr("14.6 TiB of memory"));
}

TEST(Config, ReadsAsAWindowsEditorSavesIt) {
    const Result result = run_text("\xef\xbb\xbf[grid]\r\nx = { range = [0, 1], cells = 2.0 }\r\n[time]\r\n"
                                   "duration = \" 2 min \"\r\n[boundary]\r\nall = \"Wall\"\r\n[advection]\r\n"
                                   "module = \"MC\"\r\n[species.c]\r\nrate = 1\r\n");
    EXPECT_NEAR(result.field("c")[1], 120, 1e-12);
}

TEST(Config, AsksForABackgroundWhereInflowWouldWashOutTheStart) {
    const Settings flowing{"advection.velocity=[1, 0]", "species.oil.initial=1"};
    EXPECT_THAT(refusal(valid, flowing), HasSubstr("set species.oil.background"));
    EXPECT_THAT(run_text(valid, {flowing[0], flowing[1], "species.oil.units=kg/m2"}).warnings,
                ::testing::ElementsAre(HasSubstr("wash out")));
    EXPECT_THAT(run_text(std::string(valid) + "background = 0", flowing).warnings, ::testing::IsEmpty());
}

} // namespace
} // namespace sim::test
