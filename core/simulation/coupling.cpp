#include "core/simulation/coupling.hpp"

#include "core/base/floating_point.hpp"
#include "core/base/text.hpp"
#include "core/config/readers.hpp"
#include "core/stepping/interventions.hpp"

#include <fmt/format.h>

namespace sim {

Coupling::Coupling(Session& session)
    : session_(session), engine_(session.engine()), model_(engine_.model()), transfer_(engine_.workspace()) {}

Coupling::~Coupling() {
    const DefaultFloatingPoint plain;
    output_options_.warn = {}; // what it refers to may be gone
    try {
        close_output();
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): call close_output to see its errors
    }
}

int Coupling::species_named(std::string_view name) const {
    const std::vector<std::string> names = model_.species_names();
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
        throw InputError(with_hint(fmt::format("error: unknown species '{}'", name), suggest_or_list(name, names)));
    return static_cast<int>(found - names.begin());
}

const Parameter& Coupling::parameter_named(std::string_view name) const {
    std::vector<std::string> names;
    for (const Parameter& parameter : model_.parameters) {
        if (parameter.name == name) return parameter;
        names.push_back(parameter.name);
    }
    throw InputError(with_hint(
        fmt::format("error: '{}' is no parameter that can change during the run. That takes a plain value which the "
                    "steps use, and the grid and the clock do not",
                    name),
        names.empty() ? "" : suggest_or_list(name, names)));
}

void Coupling::require_whole_steps() const {
    if (!failure_.empty()) throw RunError(failure_);
    if (!engine_.integrator().is_between_intervals())
        throw InputError(
            "error: the run stands within steps that were planned together; only run() can go on from there");
}

void Coupling::with_output(const std::function<void()>& work) {
    try {
        work();
        if (writer_) writer_->wait();
        engine_.io().wait();
    } catch (const DiskError& error) {
        writer_.reset();
        throw RunError(session_.describe(error));
    } catch (...) {
        engine_.io().wait();
        throw;
    }
}

// The first record is put off until here, so that it includes what the host program writes and feeds at the start.
void Coupling::begin_output() {
    if (writer_ && !std::exchange(has_begun_, true)) writer_->begin();
}

bool Coupling::advance_to(double time, const std::function<bool()>& go_on) {
    require_whole_steps();
    const Timing& timing = model_.timing;
    const double slack =
        std::max(1e-12 * std::abs(time), 1e-11 * (time - timing.start)); // a host adds up its own steps
    if (!std::isfinite(time) || time < engine_.now() - slack || time > timing.end + slack)
        throw InputError(fmt::format("error: cannot advance to t = {} s: the run is at {}, and ends at {}", time,
                                     timing.describe(engine_.now()), timing.describe(timing.end)));
    if (time > timing.end - slack) time = timing.end;
    session_.refuse_unfed_fields();
    // A checkpoint may hold what the host wrote earlier.
    const bool has_just_resumed = engine_.steps() == 0 && engine_.now() != timing.start;
    for (int s = 0; has_just_resumed && s < std::ssize(model_.species); ++s) {
        const Totals totals = engine_.integrator().checked_totals(s);
        note_written(engine_, s, totals.least, totals.most);
    }
    bool arrived = true;
    with_output([&] {
        take_up_fields(engine_, writer_ && !has_begun_);
        begin_output();
        while (arrived && engine_.now() < time - slack) {
            const double due = writer_ ? writer_->next() : infinity;
            if (std::abs(due - time) < slack) time = due;
            try {
                arrived = engine_.integrator().advance_to(std::min(time, due), [&](double) { return go_on(); });
                if (!arrived) engine_.integrator().end_interval();
            } catch (const RunError& error) {
                if (engine_.integrator().has_failed()) failure_ = error.what();
                throw;
            }
            if (writer_) writer_->write_what_is_due();
        }
        if (writer_ && engine_.steps() > 0 && writer_->next() != infinity) writer_->attend(false);
    });
    if (writer_ && writer_->next() == infinity) close_output();
    return arrived;
}

void Coupling::read(std::string_view species, View into) { transfer_.read(species_named(species), into); }

void Coupling::write(std::string_view species, ConstView values) {
    require_whole_steps();
    const int number = species_named(species);
    const Totals written = transfer_.write(number, values);
    engine_.workspace().sums.book_source(number, written.mass());
    note_written(engine_, number, written.least, written.most);
    if (engine_.now() == model_.output.statistics_from)
        engine_.workspace().statistics.clear(); // the replaced initial values must not count
    engine_.workspace().statistics.observe(engine_.now(), 0, {engine_.workspace().layout.domain.box()});
}

void Coupling::feed(std::string_view name, ConstView values) {
    require_whole_steps();
    const std::size_t number = host_field_named(name, model_);
    const Field& field = model_.fields[number];
    if (field.is_read_once())
        throw InputError(
            fmt::format("error: {} was read when the run was set up, and cannot change", field.origin.key));
    const auto [least, most] = transfer_.feed(field, engine_.workspace().forcing.steady_record(number), values);
    note_fed(engine_, number, {field.name, field.data->units, least, most});
}

void Coupling::set_parameter(std::string_view name, double value) {
    require_whole_steps();
    const Parameter& parameter = parameter_named(name);
    if (!std::isfinite(value)) throw InputError(fmt::format("error: the value for {} is not finite", name));
    session_.set_parameter(parameter, value);
}

void Coupling::open_output(bool overwrite, std::function<void(const std::string&)> warn) {
    if (!is_fresh()) throw InputError("error: the output can be opened once, and before the first step");
    output_options_ = {.overwrite = overwrite, .warn = std::move(warn)};
    writer_ = session_.make_writer(output_options_);
    has_opened_ = true;
}

void Coupling::close_output() {
    if (!writer_) return;
    if (failure_.empty())
        with_output([&] {
            if (engine_.integrator().is_between_intervals()) engine_.integrator().end_interval();
            take_up_fields(engine_, false);
            begin_output();
            const bool is_finished = writer_->next() == infinity;
            writer_->attend(!is_finished);
            writer_->finish(is_finished);
        });
    writer_.reset();
}

} // namespace sim
