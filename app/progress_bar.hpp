#pragma once

#include <chrono>

namespace sim::app {

/// A bar with the time left, on standard error where that is a terminal.
class ProgressBar {
public:
    explicit ProgressBar(bool wanted);
    ~ProgressBar() { clear(); }
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;

    void show(double share);
    /// Makes room for other text.
    void clear() noexcept;

private:
    using Time = std::chrono::steady_clock;

    bool enabled_, visible_ = false;
    Time::time_point start_ = Time::now(), drawn_;
};

} // namespace sim::app
