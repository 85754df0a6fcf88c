#include "interrupts.hpp"

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>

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

} // namespace sim::app
