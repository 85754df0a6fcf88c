#include "core/runtime/recorder.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace sim {

namespace fs = std::filesystem;

fs::path checked_target(const Model& model, bool overwrite) {
    const Output& output = model.output;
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
    for (const fs::path& input : model.inputs())
        if (fs::equivalent(input, target, failure)) refuse("is one of the run's own inputs");
    if (!overwrite) refuse("exists already", "replace it with --overwrite, or name another with --output");
    return target;
}

// The file is laid out under another name and then renamed, so a failure here costs no earlier result.
Recorder::Recorder(Engine& engine, const RunOptions& options)
    : engine_(engine), model_(engine.model()), options_(options), timetable_(model_),
      slabs_(slabs_of(model_.grid.domain().box())) {
    const fs::path target = checked_target(model_, options.overwrite);
    allocate_parcels();
    const fs::path draft = target.parent_path() / fmt::format(".sim-{}-{}.h5", getpid(), fmt::ptr(this));
    try {
        engine.io().submit([] {}).wait(); // what it was reading ahead
        file_ = std::make_unique<ResultFile>(draft, model_);
        fs::rename(draft, target);
    } catch (const std::runtime_error& error) {
        std::error_code ignored;
        fs::remove(draft, ignored);
        throw InputError(
            fmt::format("error: the output {} cannot be created: {}", model_.output.file.string(), error.what()));
    }
    for (int s = 0; s < engine.workspace().pass.species; ++s) {
        const Totals& initial = engine.initial_totals()[s];
        peak_.push_back(initial.least < 0 ? -1 : initial.most); // a species that starts below zero has a sign
    }
}

Recorder::~Recorder() {
    engine_.io().submit([this] { file_.reset(); }).wait();
}

// Two records in flight keep both the device and the disk busy.
void Recorder::allocate_parcels() {
    constexpr std::size_t most_bytes = std::size_t{256} << 20U, most_docked = std::size_t{64} << 20U, most_parcels = 64;
    Device& device = engine_.workspace().device;
    const std::size_t bytes = static_cast<std::size_t>(slabs_[0].count()) * model_.value_bytes();
    const std::size_t in_a_record =
        slabs_.size() * static_cast<std::size_t>(std::ranges::count_if(model_.species, &Species::written));
    const std::size_t count =
        std::min({2 * in_a_record, most_bytes / bytes, engine_.io().overlaps() ? most_parcels : 1});
    for (std::size_t n = 0; n < count; ++n) parcels_.push_back({device.allocate_shared(bytes)});
    if (!device.is_gpu() || !engine_.io().overlaps()) return;
    for (std::size_t n = 0; n < std::min(in_a_record, most_docked / bytes); ++n)
        docks_.push_back({device.allocate(bytes)});
}

std::function<void()> Recorder::dispatch(int species, const Box& slab, void* to) {
    Workspace& workspace = engine_.workspace();
    if (docks_.empty()) {
        workspace.pack(species, slab, to);
        return workspace.device.fence();
    }
    Dock& dock = docks_.emplace_back(docks_.front());
    docks_.pop_front();
    dock.left();
    workspace.pack(species, slab, dock.values.get());
    return dock.left = workspace.device.send(to, dock.values.get(),
                                             static_cast<std::size_t>(slab.count()) * model_.value_bytes());
}

std::shared_future<void> Recorder::submit(std::function<void()> job) {
    constexpr std::size_t most_waiting = 4096;
    const auto is_done = [](const auto& other) {
        return other.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    };
    for (; !jobs_.empty() && (jobs_.size() >= most_waiting || is_done(jobs_.front())); jobs_.pop_front())
        jobs_.front().get();
    return jobs_.emplace_back(engine_.io().submit([this, job = std::move(job)] {
        if (std::exchange(broken_, true)) return;
        job();
        broken_ = false;
    }));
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
            Parcel& parcel = parcels_.emplace_back(parcels_.front());
            parcels_.pop_front();
            if (parcel.written.valid()) parcel.written.get();
            void* values = parcel.values.get();
            parcel.written = submit([this, s, slab, values, arrived = dispatch(s, slab, values)] {
                arrived();
                file_->write_species(s, slab, values);
            });
        }
    }
    submit([this, time, budget = budget_] { file_->end_record(time, budget); });
    last_record_ = engine_.now();
}

void Recorder::begin() {
    Workspace& workspace = engine_.workspace();
    for (const Box& slab : slabs_) {
        std::vector<double> breadths;
        if (model_.has_breadth())
            workspace.each_value(workspace.equations.breadth, slab,
                                 [&](Cell /*at*/, double value) { breadths.push_back(value); });
        submit([this, slab, breadths = std::move(breadths)] {
            file_->write_cells(slab, engine_.land().fluid(), breadths);
        });
    }
    write_what_is_due();
}

void Recorder::write_what_is_due() {
    // The probes come first, or their few bytes would wait on the bus behind the record.
    if (const std::optional<double> time = timetable_.probes.take(engine_.now()))
        submit([this, at = *time, values = engine_.probes().read()] { file_->add_probe_values(at, values); });
    if (const std::optional<double> time = timetable_.records.take(engine_.now())) write_record(*time);

    // A flush visits every variable, so a quick succession of small records shares one.
    const auto now = std::chrono::steady_clock::now();
    if (now - last_flush_ < std::chrono::milliseconds(100)) return;
    submit([this] { file_->flush(); });
    last_flush_ = now;
}

std::vector<Budget> Recorder::finish() {
    if (last_record_ != engine_.now()) write_record(engine_.now());
    submit([this] { file_->close(); });
    for (const std::shared_future<void>& job : jobs_) job.get();
    return budget_;
}

} // namespace sim
