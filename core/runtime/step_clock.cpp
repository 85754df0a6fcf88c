#include "core/runtime/step_clock.hpp"

#include <algorithm>

namespace sim {

namespace {

formula::Evaluator::Geometry uniform_geometry(const Model& model) {
    return [&model](const formula::Node& leaf) { return model.metrics->value_at(leaf, {0, 0, 0}); };
}

} // namespace

StepClock::StepClock(const RunPlan& plan, Device& device)
    : kinetics(plan.equations, uniform_geometry(plan.model)), equations_(plan.equations), device_(device),
      scalars_(plan.model.graph, equations_.coefficients.scalars(), uniform_geometry(plan.model)),
      row_length_(Clock::first_scalar + static_cast<int>(equations_.coefficients.scalars().size())),
      local_offset_(plan.step.is_staggered() ? row_length_ : 0),
      rows_(static_cast<std::size_t>(stride()) * (std::clamp((1 << 16) / stride(), most_steps, 16 * most_steps) + 1)),
      table_(device.allocate(rows_.size() * sizeof(double))) {
    if (const std::optional<formula::Id>& factor = equations_.flow_factor)
        factor_.emplace(plan.model.graph, std::span(&*factor, 1), uniform_geometry(plan.model));
}

double StepClock::factor_at(double time) {
    double value = 0;
    if (factor_) factor_->evaluate(time, {&value, 1});
    return value;
}

std::vector<double> StepClock::flow_factors(const StepInterval& interval) {
    std::vector<double> factors;
    for (long long n = 0; n < interval.steps; ++n) factors.push_back(factor_at(interval.middle_of(n)));
    return factors;
}

std::array<double, 2> StepClock::blend_over(const StepInterval& interval) {
    if (!factor_ || interval.steps == 0) return {interval.start, interval.end};
    const std::vector<double> factors = flow_factors(interval);
    auto [least, greatest] = std::ranges::minmax_element(factors);
    if (const auto lost = std::ranges::find_if_not(factors, is_finite<double>); lost != factors.end()) least = lost;
    if (equations_.flow_is_proportional && -*least > *greatest) std::swap(least, greatest);
    start_factor_ = equations_.flow_is_proportional ? 0 : *least;
    finish_factor_ = *greatest;
    return {interval.middle_of(least - factors.begin()), interval.middle_of(greatest - factors.begin())};
}

bool StepClock::keeps_direction(double first, double second) {
    const double product = factor_at(first) * factor_at(second);
    return equations_.flow_is_proportional && is_finite(product) && product > 0;
}

double StepClock::blend_at(double time, double share) {
    if (!factor_) return share;
    const double range = finish_factor_ - start_factor_, least = equations_.flow_is_proportional ? -1 : 0;
    return range != 0 ? std::clamp((factor_at(time) - start_factor_) / range, least, 1.0) : 0;
}

void StepClock::follow_sources(std::span<const formula::Id> strengths) {
    strengths_.emplace(equations_.model.graph, strengths, formula::Evaluator::Geometry());
}

void StepClock::write_row(double* row, double time, double step, double middle) {
    row[Clock::time_slot] = time;
    row[Clock::step_slot] = step;
    row[Clock::supply_slot] = row[Clock::part_supply_slot] = 1;
    equations_.model.graph.set_input(equations_.step, step);
    scalars_.evaluate(middle, {row + Clock::first_scalar, row + row_length_});
    if (strengths_) strengths_->evaluate(middle, {row + equations_.first_strength_slot, row + row_length_});
}

void StepClock::set_steps(const StepInterval& interval, long long first, int count) {
    const auto time_at = [&](double taken) { return interval.start + taken * interval.step; };
    kinetics.refresh();
    for (int n = 0; n < count; ++n) {
        double* own = rows_.data() + Index{n} * stride();
        const auto number = static_cast<double>(first + n);
        const double middle = interval.middle_of(first + n);
        write_row(own, time_at(number), interval.step, middle);
        own[Clock::blend_slot] = blend_at(middle, (number + 0.5) / static_cast<double>(interval.steps));
        double* local = own + local_offset_;
        const bool is_last = first + n == interval.last_step;
        local[Clock::end_slot] = interval.time_after(first + n + 1);
        local[Clock::weight_slot] = is_last ? interval.step / 2 : interval.step;
        local[Clock::part_slot] = is_last || local == own ? 0 : interval.step / 2;
        if (local != own) {
            const double share = is_last ? 0.5 : 1;
            write_row(local, middle, share * interval.step, time_at(number + 0.5 + share / 2));
            local[is_last ? Clock::supply_slot : Clock::part_supply_slot] += interval.source_shift;
        }
        kinetics.write(local);
    }
    device_.upload_to(table_.get(), rows_.data(), Index{count} * stride() * sizeof(double));
}

Clock StepClock::row(int number) const {
    const double* values = static_cast<const double*>(table_.get()) + static_cast<Index>(number) * stride();
    return {values, values};
}

void StepClock::empty_local_stage(int number) {
    const Index offset = Index{number} * stride() + local_offset_;
    rows_[offset + Clock::step_slot] = rows_[offset + Clock::part_slot] = 0;
    kinetics.write(&rows_[offset]);
    device_.upload_to(static_cast<double*>(table_.get()) + offset, &rows_[offset], row_length_ * sizeof(double));
}

Clock StepClock::upload_spare_row() {
    device_.upload_to(static_cast<double*>(table_.get()) + Index{capacity()} * stride(), spare_row(),
                      row_length_ * sizeof(double));
    return row(capacity());
}

Clock StepClock::over(double time, double step, double middle) {
    write_row(spare_row(), time, step, middle);
    return upload_spare_row();
}

Clock StepClock::for_local_stage(double time, double seconds, double steady_factor) {
    write_row(spare_row(), time, seconds, time + seconds / 2);
    spare_row()[Clock::supply_slot] = steady_factor;
    kinetics.refresh();
    kinetics.write(spare_row());
    return upload_spare_row();
}

} // namespace sim
