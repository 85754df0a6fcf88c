#include "core/view/history.hpp"

#include <utility>

namespace sim {

void History::add(double time, std::vector<double> values) {
    constexpr std::size_t most_rows = 2000;
    while (!rows_.empty() && rows_.back().first > time) rows_.pop_back(); // changes were undone
    const std::size_t count = rows_.size();
    if (count > 1 && (time == rows_.back().first || rows_.back().first - rows_[count - 2].first < spacing_))
        rows_.pop_back();
    rows_.emplace_back(time, std::move(values));
    if (rows_.size() < most_rows) return;
    spacing_ = 2 * (time - rows_[0].first) / most_rows;
    for (auto& row : std::exchange(rows_, {}))
        if (rows_.empty() || row.first - rows_.back().first >= spacing_) rows_.push_back(std::move(row));
}

graphics::Curve History::curve(std::string name, std::size_t column) const {
    graphics::Curve curve{std::move(name)};
    for (const auto& [time, values] : rows_) {
        curve.times.push_back(time);
        curve.values.push_back(values[column]);
    }
    return curve;
}

} // namespace sim
