#include "core/inverse/backward_run.hpp"

#include "core/base/text.hpp"
#include "core/inverse/stopped.hpp"
#include "core/model/schedule.hpp"
#include "core/stepping/clean_water.hpp"
#include "core/tools/unwritten_run.hpp"

#include <fmt/format.h>

namespace sim {
namespace {

std::set<int> species_of(std::span<const Sample> samples) {
    std::set<int> all;
    for (const Sample& each : samples) all.insert(each.species);
    return all;
}

std::unique_ptr<Engine> backward_engine(std::unique_ptr<Config> config, const ForwardPath& path) {
    config->settings.device = path.was_on_a_gpu ? DeviceChoice::gpu : DeviceChoice::cpu;
    return engine_for(std::move(config), {.goes_backward = true});
}

} // namespace

BackwardRun::BackwardRun(std::unique_ptr<Config> config, const ForwardPath& path, std::vector<Sample> samples,
                         const std::set<int>& released)
    : path_(path), samples_(std::move(samples)), adjoint_(make_adjoint(*config, species_of(samples_), released)),
      engine_(backward_engine(std::move(config), path)), workspace_(engine_->workspace()), weights_(workspace_),
      step_(workspace_, adjoint_) {
    std::ranges::stable_sort(samples_, {}, &Sample::time);
    refuse_if_too_large();
    for (const ForwardPath::Leg& leg : path.legs)
        if (!has_come(leg.interval.end, path.first_release))
            longest_checked_step_ = std::max(longest_checked_step_, leg.interval.step);
    workspace_.reactions.set_absolute_tolerances(std::vector(workspace_.model.species.size(), 1e-14));
}

void BackwardRun::refuse_if_too_large() const {
    const std::size_t receptors = std::ranges::max(samples_, {}, &Sample::receptor).receptor + 1;
    const std::size_t needed = receptors * State::bytes(workspace_.model, workspace_.layout);
    if (const std::size_t available = workspace_.device.available_memory(); needed > available)
        workspace_.model.grid_origin.reject(fmt::format("needs {} of memory for {} footprints, and there are {}",
                                                        bytes_text(static_cast<double>(needed)), receptors,
                                                        bytes_text(static_cast<double>(available))),
                                            "use fewer cells, or fewer places");
}

std::optional<BackwardRun::Footprint> BackwardRun::footprint(std::size_t receptor, int species) {
    std::optional<Footprint> found;
    State& state = workspace_.state;
    if (const auto sheet = sheets_.find(receptor); sheet != sheets_.end())
        state.on_sheet(sheet->second,
                       [&] { found = {state.present(species), state.present(adjoint_.integrals.at(species))}; });
    return found;
}

void BackwardRun::run(const Visits& visits, double longest_step) {
    longest_step_ = longest_step;
    visits_ = &visits;
    const std::vector<ForwardPath::Leg>& legs = path_.legs;
    try {
        return_to(legs.size(), legs.back().interval.end);
        arrive(legs.back().interval.end);
        narrow_the_region();
        for (std::size_t n = legs.size(); n-- > 0;) {
            return_to(n, legs[n].interval.start);
            undo_leg(legs[n]);
            arrive(legs[n].interval.start);
        }
    } catch (const StepError& error) {
        throw RunError(error.origin.describe("error", error.what(), error.hint));
    }
}

void BackwardRun::return_to(std::size_t leg, double time) {
    const ForwardPath::Leg& own = path_.legs[std::min(leg, path_.legs.size() - 1)];
    path_.restore_depth(leg, workspace_);
    engine_->controller().return_to(own.interval.start, own.water, path_.forcing_step);
    if (workspace_.model.treatment.changes_volumes()) workspace_.coefficients.refill_volumes(workspace_.clock.at(time));
    workspace_.sources.activate(own.interval.start);
}

void BackwardRun::arrive(double time) {
    if (const Failure failure = workspace_.sums.failure(); failure.code != 0)
        throw RunError(fmt::format("error: the footprint became NaN or infinite at {}, {}",
                                   workspace_.model.timing.describe(failure.time),
                                   workspace_.model.grid.place(failure.at)));
    for (; !samples_.empty() && has_come(time, samples_.back().time); samples_.pop_back()) {
        const Sample& sample = samples_.back();
        Shares shares =
            weights_.around({sample.at.track ? sample.at.track(sample.time) : sample.at.point, sample.at.origin});
        weights_.confine_to(weights_.habitat_of(sample.species), {&shares, 1});
        if (std::isnan(shares[0].weight))
            sample.at.origin.reject(
                fmt::format("is dry at {}, and so has no value to trace back", workspace_.model.timing.describe(time)),
                "end the run when there is water, or move the probe");
        for (Land::Share& share : shares) share.weight *= sample.weight;
        if (!sheets_.contains(sample.receptor)) sheets_[sample.receptor] = workspace_.state.add_sheet();
        workspace_.state.on_sheet(sheets_[sample.receptor], [&] { add_reading(workspace_, sample.species, shares); });
        workspace_.active.note_written();
        last_sample_ = time;
    }
    engine_->integrator().resume_at({time, time}, 0);
    if (visits_->at_a_stop) visits_->at_a_stop(time);
}

// The engine has begun with a region round no plume at all.
void BackwardRun::narrow_the_region() {
    std::optional<Undisturbed> undisturbed = undisturbed_water(workspace_);
    if (!undisturbed) return;
    workspace_.active.narrow_to(std::move(*undisturbed));
    workspace_.sums.reserve(workspace_.device.slots_within(workspace_.layout.domain.box()));
}

// The forward run has chosen its steps for its own plume. They are kept unless they are unstable where the footprint
// lies, or that run has not seen their error: before its first release, and where an implicit method meets a new
// sample. In layers, shorter steps would add more to the mixing of a first-order scheme than they take from that error.
std::optional<double> BackwardRun::prepare(const StepInterval& interval, const ForwardPath::Leg& leg) {
    constexpr double steps_after_a_sample = 40;
    const Model& model = workspace_.model;
    StabilityControl& stability = engine_->controller().stability();
    engine_->controller().return_to(interval.start, leg.water, path_.forcing_step);
    step_.forget_flows();

    double accurate = longest_step_;
    if (has_come(interval.end, path_.first_release) && longest_checked_step_ > 0)
        accurate = std::min(accurate, longest_checked_step_);
    const double after_a_sample = (last_sample_ - interval.start) / steps_after_a_sample;
    if (workspace_.equations.layers.mixes && model.advection.module->radius > 1)
        accurate = std::min(accurate, after_a_sample);
    if (workspace_.equations.diffuses && model.diffusion.module->stability == infinity)
        accurate = std::min(accurate, std::max(after_a_sample, interval.limit.of_explicit_diffusion));
    if (!model.timing.step && interval.step > accurate * (1 + 1e-9)) return accurate;

    if (cells_in(parts_outside(workspace_.active.boxes(), leg.region)) == 0) {
        stability.evaluate_ends(interval);
        return {};
    }
    const double stable = stability.limit_of(interval).step;
    return interval.step > stable * (1 + 1e-12) ? std::optional(model.timing.courant * stable) : std::nullopt;
}

void BackwardRun::undo_leg(const ForwardPath::Leg& leg) {
    StepInterval interval = leg.interval;
    bool is_ready = false;
    for (long long left = interval.steps; left > 0;) {
        const bool has_widened = workspace_.active.follow();
        if (const std::optional<double> step = has_widened || !is_ready ? prepare(interval, leg) : std::nullopt) {
            if (left < interval.steps) step_.undo_opening(interval, left);
            const double end = interval.time_after(left), span = end - interval.start;
            left = 2 * static_cast<long long>(std::ceil(span / *step / 2));
            interval = {interval.start,       end, left, span / static_cast<double>(left), interval.limit, left - 1,
                        interval.source_shift};
            is_ready = false;
            continue;
        }
        is_ready = true;
        const long long first = left - std::min(left, workspace_.active.steps_left());
        undo_steps(interval, first, std::exchange(left, first));
    }
    step_.undo_opening(interval, 0);
}

void BackwardRun::undo_steps(const StepInterval& interval, long long first, long long end) {
    if (workspace_.model.treatment.changes_volumes()) return undo_steps_with_a_depth(interval, first, end, 0);
    while (end > first) undo_step(interval, --end);
}

// A depth can only be stepped forward. It is kept at as many steps as there is room for, and the stretches between
// those are then treated alike.
// NOLINTNEXTLINE(misc-no-recursion): each level divides the steps by four or more
void BackwardRun::undo_steps_with_a_depth(const StepInterval& interval, long long first, long long end,
                                          std::size_t first_slot) {
    if (end - first == 1) return undo_step(interval, first);
    const Coefficients& coefficients = workspace_.coefficients;
    const Subdomain& subdomain = workspace_.subdomain;
    const std::vector<int> arrays = workspace_.equations.water.carried_arrays();
    const std::size_t bytes = arrays.size() * workspace_.layout.bytes(workspace_.layout.full_shape(), sizeof(double));
    const auto room =
        std::clamp<long long>(static_cast<long long>((std::size_t{1} << 30U) / bytes), 4, StepClock::most_steps);
    const long long stride = (end - first + room - 1) / room, parts = (end - first + stride - 1) / stride;
    const auto slot = [&](long long part) -> std::vector<OwnedStore>& { return depths_[first_slot + part]; };

    for (long long part = 0; part < parts; ++part) {
        for (long long n = first + (part - 1) * stride; part > 0 && n < first + part * stride; ++n)
            step_.advance_the_depth(interval, n);
        if (depths_.size() == first_slot + part)
            std::generate_n(std::back_inserter(depths_.emplace_back()), arrays.size(),
                            [&] { return subdomain.allocate(sizeof(double)); });
        for (std::size_t n = 0; n < arrays.size(); ++n)
            subdomain.operations.copy(coefficients.array(arrays[n]), slot(part)[n].store, subdomain.padded());
    }
    for (long long part = parts - 1; part >= 0; --part) {
        const long long from = first + part * stride;
        for (std::size_t n = 0; n < arrays.size(); ++n)
            subdomain.operations.copy(slot(part)[n].store, coefficients.array(arrays[n]), subdomain.padded());
        coefficients.refill_volumes(workspace_.clock.at(interval.time_after(from)));
        undo_steps_with_a_depth(interval, from, std::min(from + stride, end), first_slot + parts);
    }
}

void BackwardRun::undo_step(const StepInterval& interval, long long step) {
    const double start = path_.legs.front().interval.start, end = path_.legs.back().interval.end,
                 now = interval.time_after(step);
    step_.undo(interval, step);
    ++steps_;
    if (visits_->between_steps && step > 0) visits_->between_steps(now);
    if (visits_->progress && !visits_->progress((end - now) / (end - start))) throw Stopped();
}

} // namespace sim
