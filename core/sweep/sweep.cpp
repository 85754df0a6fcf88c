// Members run in waves: all of a wave are set up, and then each takes its steps on a thread and a stream of its own.
#include "core/config/changes.hpp"
#include "core/config/readers.hpp"
#include "core/cpu/threads.hpp"
#include "core/host/arithmetic.hpp"
#include "core/io/netcdf.hpp"
#include "core/io/turn.hpp"
#include "core/runtime/overview.hpp"
#include "core/runtime/resume.hpp"
#include "core/stopwatch.hpp"
#include "core/sweep/member.hpp"
#include "core/sweep/scenarios.hpp"
#include "core/text.hpp"

#include <fmt/format.h>

#include <deque>

namespace sim {
namespace {

namespace fs = std::filesystem;
using Status = SweepFile::Status;

constexpr std::size_t most_members = 10'000;

/// What all members must have alike to share a file, by name.
std::map<std::string, std::string> layout_of(const Model& model) {
    std::map<std::string, std::string> parts{{"precision", model.doubles ? "double" : "single"},
                                             {"output file", model.output.file.string()}};
    for (const Axis& axis : model.grid.axes)
        parts["grid"] += fmt::format("{} {}", axis.name(), fmt::join(axis.position, " "));
    parts["output times"] = fmt::format("{} {} {} {} {} {}", model.timing.epoch.value_or(0), model.timing.start,
                                        model.timing.end, model.output.every.value_or(0),
                                        model.output.probes_every.value_or(0), fmt::join(model.output.times, " "));
    for (const Species& species : model.species)
        parts["species, units or thresholds"] +=
            fmt::format("{} {} {} {} {};", species.name, species.units, species.written, species.statistics,
                        species.threshold.value_or(infinity));
    for (const Probe& probe : model.probes)
        parts["probes"] += fmt::format("{} {};", probe.name, fmt::join(probe.at.point, " "));
    for (const OutputFormula& formula : model.output.formulas) parts["output formulas"] += formula.name + " ";
    return parts;
}

class Sweeper {
public:
    Sweeper(Options options, const SweepOptions& how);
    Sweep run();

private:
    std::unique_ptr<Model> model_of(std::size_t member) const;
    void check_members() const;
    void check_earlier_sweep() const;
    void create_file();
    /// Takes members from the front of `waiting`.
    std::deque<Runner> set_up(std::deque<std::size_t>& waiting);
    /// Returns false where the sweep is stopped.
    bool step(std::deque<Runner>& wave, std::size_t still_waiting);

    Options options_;
    const SweepOptions& how_;
    std::vector<Scenario> scenarios_;
    std::unique_ptr<Model> first_;
    fs::path target_;
    std::unique_ptr<SweepFile> file_;
    std::vector<Status> statuses_;
    std::set<std::string> warnings_;
    Sweep result_;
};

Sweeper::Sweeper(Options options, const SweepOptions& how) : options_(std::move(options)), how_(how) {
    if (how.table.empty() && how.variations.empty())
        throw InputError("error: a sweep needs scenarios\n    give --vary key=a,b or --scenarios FILE.csv");
    const Document document(options_);
    options_.text = document.source_text(); // the file may be edited while the sweep goes on
    scenarios_ =
        combined(how.table.empty() ? std::vector<Scenario>(1) : read_scenarios(how.table, options_, most_members),
                 how.variations, most_members);
    for (const Scenario& scenario : scenarios_) result_.members.push_back({scenario});
    statuses_.resize(scenarios_.size());
    first_ = model_of(0);
    first_->config_text = document.effective_text();
    if (const Field* field = first_->unfed_field()) field->origin.reject("has no values", "a sweep cannot feed it");
    check_members();
    result_.output = first_->output.file;
    target_ = checked_target(*first_, how.overwrite || options_.resume);
    if (std::error_code ignored; fs::equivalent(target_, how.table, ignored))
        throw InputError(fmt::format("error: the output {} is the table of scenarios", result_.output.string()));
}

// The risk of a species is taken from its largest value.
std::unique_ptr<Model> Sweeper::model_of(std::size_t member) const {
    Options own = options_;
    std::ranges::copy(scenarios_[member].settings, std::back_inserter(own.settings));
    try {
        std::unique_ptr<Model> model = read_model(own);
        for (int s = 0; s < std::ssize(model->species); ++s)
            if (model->species[s].threshold) keep_statistic(*model, s, Statistic::max, model->output.statistics_origin);
        return model;
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}\n    in member {}: {}", error.what(), member, describe(scenarios_[member])));
    }
}

void Sweeper::check_members() const {
    const std::map<std::string, std::string> shared = layout_of(*first_);
    for (std::size_t member = 1; member < scenarios_.size(); ++member) {
        std::map<std::string, std::string> own = layout_of(*model_of(member));
        for (const auto& part : shared) own.try_emplace(part.first);
        for (const auto& [what, text] : own)
            if (!shared.contains(what) || shared.at(what) != text)
                throw InputError(
                    fmt::format("error: member {} ({}) differs from the first in its {}\n    members share one "
                                "file, so run such cases apart",
                                member, describe(scenarios_[member]), what));
    }
}

void Sweeper::check_earlier_sweep() const {
    const Turn turn;
    std::vector<std::string> changes;
    try {
        const netcdf::File file = netcdf::open_result(target_, result_format_version, true);
        const netcdf::Variable attributes{file.id(), netcdf::of_the_group};
        changes = changes_between(attributes.text("config"), first_->config_text);
        if (attributes.text("scenarios") != trimmed(listing_of(scenarios_)))
            changes.emplace_back("it has other scenarios");
        const std::optional<netcdf::Variable> time = netcdf::Variable::find(file.id(), "time");
        if (!time || time->read_all() != Timetable(*first_).records.all()) changes.emplace_back("it has other times");
    } catch (const netcdf::Error& error) {
        changes = {error.what()};
    }
    if (!changes.empty())
        throw InputError(
            fmt::format("error: cannot resume {}: {}\n    replace it with --overwrite, and without --resume",
                        result_.output.string(), fmt::join(changes, "; ")));
}

// It is laid out under another name, so a failure here costs no earlier result.
void Sweeper::create_file() {
    const Turn turn;
    const fs::path draft = draft_path(target_);
    std::error_code ignored;
    try {
        fs::remove(draft);
        lay_out_sweep(draft, *first_, scenarios_);
        fs::rename(draft, target_);
        fs::remove(checkpoint_path(target_), ignored);
    } catch (const std::runtime_error& error) {
        fs::remove(draft, ignored);
        throw InputError(
            fmt::format("error: the output {} cannot be written: {}", result_.output.string(), error.what()));
    }
}

// An H100 gains nothing from more members than this. Past so many cells, one keeps it busy alone.
std::deque<Runner> Sweeper::set_up(std::deque<std::size_t>& waiting) {
    constexpr Index most_on_a_gpu = 16, cells_that_fill_it = Index{1} << 23U;
    const int cores = cpu::thread_count(first_->threads);
    std::deque<Runner> wave;
    int width = 0;
    for (std::size_t room = SIZE_MAX; !waiting.empty() && (wave.empty() || std::ssize(wave) < width);
         waiting.pop_front()) {
        if (!wave.empty() && room < 2 * wave.back().engine->memory_bytes()) break;
        const std::size_t member = waiting.front();
        std::unique_ptr<Model> model = model_of(member);
        std::string why_no_gpu;
        const Stopwatch opening;
        std::unique_ptr<Device> device = open_device(*model, why_no_gpu);
        if (result_.at_once == 0 && wave.empty()) result_.summary.device_seconds += opening.seconds();
        if (wave.empty()) {
            const Index suited =
                device->is_gpu()
                    ? std::clamp<Index>(cells_that_fill_it / model->grid.domain().box().count(), 1, most_on_a_gpu)
                    : cores;
            width = static_cast<int>(std::min<Index>(how_.at_once > 0 ? how_.at_once : suited, std::ssize(waiting)));
            room = device->available_memory();
        }
        if (!device->is_gpu()) device = open_cpu(model->threads = std::max(1, cores / width));
        model->sharers = width;
        try {
            Engine& engine =
                *wave.emplace_back(member, std::make_unique<Engine>(std::move(model), std::move(device))).engine;
            room -= std::min(room, engine.memory_bytes());
            Overview overview = overview_of(engine);
            overview.why_no_gpu = why_no_gpu;
            for (const std::string& warning : overview.warnings) // once for each place in the config
                if (warnings_.insert(warning.substr(0, warning.find(' '))).second && how_.warn) how_.warn(warning);
            if (result_.overview.cells == 0) result_.overview = overview;
        } catch (const InputError& error) {
            if (waiting.size() == 1 && !file_ && wave.empty()) throw;
            result_.members[member].failure = error.what();
            statuses_[member] = Status::failed;
        }
    }
    result_.at_once = std::max(result_.at_once, static_cast<int>(wave.size()));
    return wave;
}

bool Sweeper::step(std::deque<Runner>& wave, std::size_t still_waiting) {
    std::atomic<bool> stops = false;
    std::vector<std::future<bool>> running;
    const Stopwatch stepping;
    for (Runner& runner : wave)
        running.push_back(std::async(std::launch::async, [&] { return runner.run(*file_, stops); }));
    const auto report = [&] {
        auto done = static_cast<double>(scenarios_.size() - still_waiting - wave.size());
        for (const Runner& runner : wave) done += runner.share;
        if (how_.progress && !how_.progress(done / static_cast<double>(scenarios_.size()))) stops = true;
    };
    const std::unique_ptr<std::atomic<bool>, void (*)(std::atomic<bool>*)> stopper(
        &stops, [](std::atomic<bool>* flag) { *flag = true; });
    for (const std::future<bool>& each : running)
        while (each.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) report();
    result_.summary.stepping_seconds += stepping.seconds();
    report();

    for (std::size_t n = 0; n < wave.size(); ++n) {
        result_.summary.steps += wave[n].engine->steps();
        try {
            statuses_[wave[n].member] = running[n].get() ? Status::done : Status::waiting;
        } catch (const RunError& error) {
            result_.members[wave[n].member].failure = error.what();
            statuses_[wave[n].member] = Status::failed;
        }
    }
    return !stops;
}

Sweep Sweeper::run() {
    const Stopwatch whole;
    if (options_.resume && fs::exists(target_)) {
        check_earlier_sweep();
        file_ = std::make_unique<SweepFile>(target_, scenarios_.size());
        statuses_ = file_->statuses();
    }
    std::deque<std::size_t> waiting;
    for (std::size_t member = 0; member < statuses_.size(); ++member)
        if (statuses_[member] != Status::done) waiting.push_back(member);

    for (bool goes_on = true, has_started = false; goes_on && !waiting.empty();) {
        std::deque<Runner> wave = set_up(waiting);
        if (!file_) {
            create_file();
            file_ = std::make_unique<SweepFile>(target_, scenarios_.size());
        }
        if (!wave.empty() && !std::exchange(has_started, true) && how_.starting) how_.starting(result_.overview);
        for (Runner& runner : wave) runner.write_cells(*file_);
        goes_on = step(wave, waiting.size());
        file_->set_statuses(statuses_);
    }
    result_.summary.startup_seconds = whole.seconds() - result_.summary.stepping_seconds;
    result_.summary.finished = waiting.empty() && std::ranges::count(statuses_, Status::waiting) == 0;
    const Stopwatch closing;
    if (result_.summary.finished) write_maps(*file_, *first_);
    result_.summary.closing_seconds = closing.seconds();
    for (std::size_t member = 0; member < statuses_.size(); ++member)
        result_.members[member].is_done = statuses_[member] == Status::done;
    return result_;
}

} // namespace

Sweep sweep(const Options& options, const SweepOptions& how) {
    const PlainArithmetic plain;
    try {
        return Sweeper(options, how).run();
    } catch (const DiskError& error) {
        throw RunError(
            fmt::format("error: cannot write the sweep: {}\n    it keeps its finished members, and --resume goes on",
                        error.what()));
    }
}

} // namespace sim
