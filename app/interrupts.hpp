#pragma once

namespace sim::app {

/// From now on the first SIGINT or SIGTERM is only noted, so that the work can end in good order.
void catch_interrupts();
/// 0 while there is none.
int caught_signal();

} // namespace sim::app
