#pragma once

#include <sim/ranks.hpp>

namespace sim::app {

/// From now on the first SIGINT or SIGTERM is only noted, so that the work can end in good order.
void catch_interrupts();
/// 0 while there is none.
int caught_signal();
/// All ranks call it. They may be null.
int signal_of_any_rank(Ranks* ranks);

} // namespace sim::app
