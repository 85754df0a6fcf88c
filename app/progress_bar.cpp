#include "progress_bar.hpp"

#include "report.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

namespace sim::app {

ProgressBar::ProgressBar(bool wanted) : enabled_(wanted && isatty(STDERR_FILENO) != 0) {}

void ProgressBar::show(double share) {
    constexpr int width = 40;
    const Time::time_point now = Time::now();
    if (!enabled_ || share <= 0 || now - drawn_ < std::chrono::milliseconds(100)) return;
    drawn_ = now;
    visible_ = true;
    const double left = std::chrono::duration<double>(now - start_).count() * (1 - share) / share;
    const auto filled = static_cast<int>(share * width);
    std::cerr << fmt::format("\r  [{:#<{}}{:.<{}}] {:3.0f}%  {} left\x1b[K", "", filled, "", width - filled,
                             100 * share, duration_text(left));
}

void ProgressBar::clear() noexcept {
    if (visible_) std::cerr << "\r\x1b[K";
    visible_ = false;
}

} // namespace sim::app
