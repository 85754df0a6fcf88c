#include "interrupts.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <vector>

namespace sim::app {
namespace {

volatile std::sig_atomic_t caught = 0;
std::atomic<std::chrono::steady_clock::time_point> caught_at;

/// The first interrupt ends the run in good order, and another, a second or more later, at once. `timeout` and some
/// launchers send each signal twice.
void on_interrupt(int signal) {
    const auto now = std::chrono::steady_clock::now();
    if (caught == 0) {
        caught_at = now;
        caught = signal;
    } else if (now - caught_at.load() >= std::chrono::seconds(1)) {
        std::_Exit(128 + signal);
    }
}

} // namespace

void catch_interrupts() {
    struct sigaction action{};
    action.sa_handler = on_interrupt;
    action.sa_flags = SA_RESTART;
    for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

int caught_signal() { return caught; }

int signal_of_any_rank(Ranks* ranks) {
    const int own = caught;
    if (ranks == nullptr) return own;
    std::vector<int> all(static_cast<std::size_t>(ranks->count));
    ranks->gather(&own, all.data(), sizeof own);
    return std::ranges::max(all);
}

} // namespace sim::app
