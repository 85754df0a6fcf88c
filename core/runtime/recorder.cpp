#include "core/runtime/recorder.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace sim {

namespace fs = std::filesystem;

namespace {

/// The file that the output's path leads to, once it is sure that it may be written.
fs::path checked_target(const Output& output, const Overview& overview, bool overwrite) {
    const auto refuse = [&](std::string_view cause, std::string_view hint = {}) {
        throw InputError(fmt::format("error: the output {} {}{}{}", output.file.string(), cause,
                                     hint.empty() ? "" : "\n    ", hint));
    };
    std::error_code failure;
    const fs::path target = fs::weakly_canonical(fs::absolute(output.file), failure);
    if (failure) refuse("cannot be created: " + failure.message());
    if (!fs::is_directory(target.parent_path(), failure)) refuse("lies in a folder that does not exist");
    if (!fs::exists(target, failure)) return target;
    if (!fs::is_regular_file(target, failure)) refuse("exists and is not a plain file");
    for (const fs::path& input : overview.inputs)
        if (fs::equivalent(input, target, failure)) refuse("is one of the run's own inputs");
    if (!overwrite) refuse("exists already", "replace it with --overwrite, or name another with --output");
    return target;
}

} // namespace

// The file is laid out under another name and then renamed, so a failure here costs no earlier result.
Recorder::Recorder(Engine& engine, const Overview& overview, const RunOptions& options)
    : engine_(engine), model_(engine.model()), options_(options),
      records_(model_.timing, model_.output.every, model_.output.times),
      probes_(model_.output.probes_every ? Schedule(model_.timing, model_.output.probes_every, {}) : records_),
      slabs_(slabs_of(model_.grid.domain().box())) {
    const fs::path target = checked_target(model_.output, overview, options.overwrite);
    const fs::path draft = target.parent_path() / fmt::format(".sim-{}-{}.h5", getpid(), fmt::ptr(this));
    try {
        file_ = std::make_unique<ResultFile>(draft, model_);
        for (const Box& slab : slabs_) file_->write_cells(slab, [&](Cell at) { return engine.land().is_fluid(at); });
        file_->flush();
        fs::rename(draft, target);
    } catch (const std::runtime_error& error) {
        std::error_code ignored;
        fs::remove(draft, ignored);
        throw InputError(
            fmt::format("error: the output {} cannot be created: {}", model_.output.file.string(), error.what()));
    }
    for (int s = 0; s < engine.workspace().pass.species; ++s) {
        const Totals& initial = engine.initial_totals(s);
        peak_.push_back(initial.least < 0 ? -1 : initial.most); // a species that starts below zero has a sign
    }
}

void Recorder::warn_if_negative(int species, const Totals& totals) {
    double& peak = peak_[species];
    if (peak < 0) return;
    peak = std::max(peak, totals.most);
    const double round_off = (model_.doubles ? 1e-12 : 1e-5) * peak;
    if (totals.least >= -round_off) return;
    peak = -1;
    if (options_.warn)
        options_.warn(fmt::format("warning: {} is negative ({:.3g}) at {}, {}; it is not clipped",
                                  model_.species[species].name, totals.least, model_.timing.describe(engine_.now()),
                                  model_.grid.describe(model_.grid.centre(totals.least_at))));
}

void Recorder::write_record(double time) {
    Workspace& workspace = engine_.workspace();
    std::vector<Totals> totals;
    for (int s = 0; s < workspace.pass.species; ++s) warn_if_negative(s, totals.emplace_back(engine_.totals(s)));
    budget_ = engine_.budget(totals);
    for (int s = 0; s < workspace.pass.species; ++s) {
        if (!model_.species[s].written) continue;
        for (const Box& slab : slabs_) {
            workspace.download(s, slab, values_);
            file_->write_species(s, slab, values_.data());
        }
    }
    file_->end_record(time, budget_);
    last_record_ = engine_.now();
}

void Recorder::write_what_is_due() {
    const std::optional<double> record = records_.take(engine_.now());
    if (record) write_record(*record);
    if (const std::optional<double> time = probes_.take(engine_.now()))
        file_->add_probe_values(*time, engine_.probes().read());

    // A flush visits every variable, so a quick succession of small records shares one.
    const auto now = std::chrono::steady_clock::now();
    if (now - last_flush_ < std::chrono::milliseconds(100)) return;
    file_->flush();
    last_flush_ = now;
}

std::vector<Budget> Recorder::finish() {
    if (last_record_ != engine_.now()) write_record(engine_.now());
    file_->close();
    return budget_;
}

} // namespace sim
