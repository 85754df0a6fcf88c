#include "core/model/schedule.hpp"

namespace sim {
namespace {

std::vector<double> times_of_observations(const Model& model) {
    std::vector<double> times;
    for (const Observation& each : model.observations) times.push_back(each.time);
    std::ranges::sort(times);
    return times;
}

} // namespace

Schedule::Schedule(const Timing& timing, std::optional<double> every, const std::vector<double>& times)
    : start_(timing.start), end_(timing.end), every_(every) {
    for (const double time : times)
        if (!has_come(time, between_.empty() ? start_ : between_.back()) && !has_come(end_, time))
            between_.push_back(time);
    count_ = between_.size() + 2;
    // An interval typed to a few digits, such as 0.3333333, must not leave a last record just beside the end.
    if (every) count_ = static_cast<std::size_t>(std::max(1.0, std::ceil((end_ - start_) / *every - 1e-6))) + 1;
}

double Schedule::next() const {
    if (taken_ >= count_) return infinity;
    if (taken_ == 0 || taken_ + 1 == count_) return taken_ == 0 ? start_ : end_;
    if (!every_) return between_[taken_ - 1];
    const double time = start_ + static_cast<double>(taken_) * *every_;
    return std::abs(time) < 1e-12 * std::abs(start_) ? 0 : time;
}

std::vector<double> Schedule::all() const {
    std::vector<double> times;
    for (Schedule rest = *this; rest.next() != infinity; ++rest.taken_) times.push_back(rest.next());
    return times;
}

std::optional<double> Schedule::take(double now) {
    const double time = next();
    if (!has_come(time, now)) return std::nullopt;
    ++taken_;
    return time;
}

OutputSchedule::OutputSchedule(const Model& model)
    : records(model.timing, model.output.every, model.output.times),
      probes(model.output.probes_every ? Schedule(model.timing, model.output.probes_every, {}) : records),
      observations(model.timing, std::nullopt, times_of_observations(model)) {}

void OutputSchedule::skip(double now) {
    records.take(now);
    probes.take(now);
    observations.take(now);
}

} // namespace sim
