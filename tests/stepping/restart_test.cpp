#include "core/config/read_config.hpp"
#include "core/stepping/restart.hpp"
#include "tests/support/run.hpp"

namespace sim::test {
namespace {

// An order from the window ends the present interval, which may then have no steps.
TEST(Restart, TakesUpATideBetweenTwoIntervals) {
    const std::filesystem::path config = write_config(R"toml(
        grid.x = { range = [0, 100], cells = 100 }
        boundary.all = "periodic"
        time.duration = 30
        advection.velocity = ["0.1 + sin(t / 5)"]
        species.c.initial = "exp(-((x - 50) / 5)^2)"
    )toml");
    Engine steered(read_config(options_for(config, {})), {}, open_cpu(1));
    Engine swapped(read_config(options_for(config, {})), {}, open_cpu(1));
    steered.integrator().end_interval();
    EXPECT_THAT(restore(swapped, restart_state_of(steered), [] {}), ::testing::IsEmpty());
    for (Engine* engine : {&steered, &swapped}) engine->integrator().advance_to(30, [](double) { return true; });
    EXPECT_EQ(swapped.now(), 30);
    EXPECT_EQ(swapped.workspace().totals(0).most, steered.workspace().totals(0).most);
}

} // namespace
} // namespace sim::test
