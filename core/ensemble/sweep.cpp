// Runs a sweep: an ensemble of runs, called members, that share one output file.
//
// Members run in waves. All members of a wave are set up, and then each takes its steps on its own thread. The members
// are dealt out to the ranks round-robin, and the ranks communicate only at the start and at the end.
#include "core/base/floating_point.hpp"
#include "core/base/io_library_lock.hpp"
#include "core/base/stopwatch.hpp"
#include "core/base/text.hpp"
#include "core/base/threads.hpp"
#include "core/config/changes.hpp"
#include "core/config/read_config.hpp"
#include "core/config/readers.hpp"
#include "core/ensemble/member.hpp"
#include "core/ensemble/scenarios.hpp"
#include "core/ensemble/warnings.hpp"
#include "core/ensemble/wave.hpp"
#include "core/io/netcdf.hpp"
#include "core/io/output_lock.hpp"
#include "core/model/fingerprints.hpp"
#include "core/output/result_size.hpp"
#include "core/output/resume.hpp"
#include "core/simulation/overview.hpp"
#include "core/stepping/device_choice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <deque>
#include <numeric>
#include <ranges>

namespace sim {
namespace {

namespace fs = std::filesystem;
using Status = SweepFile::Status;

constexpr std::size_t most_members = 10'000;

std::string fingerprint_path(std::size_t n) { return fmt::format("{}/{}", fingerprint_group, fingerprint_names[n]); }

/// What all members must have alike to share a file, by name.
std::map<std::string, std::string> layout_of(const Model& model, std::span<const Scenario> scenarios) {
    std::map<std::string, std::string> parts{{"precision", model.doubles ? "double" : "single"},
                                             {"output file", model.output.file.string()}};
    for (const Axis& axis : model.grid.axes)
        parts["grid"] += fmt::format("{} {}", axis.name(), fmt::join(axis.position, " "));
    parts["output times"] = fmt::format("{} {} {} {} {} {}", shared_epoch(model, scenarios).value_or(0),
                                        model.timing.start, model.timing.end, model.output.every.value_or(0),
                                        model.output.probes_every.value_or(0), fmt::join(model.output.times, " "));
    for (const Species& species : model.species)
        parts["species, units or thresholds"] +=
            fmt::format("{} {} {} {} {};", species.name, species.units, species.written, species.statistics,
                        fmt::join(species.thresholds, " "));
    for (const Probe& probe : model.probes) // the layer at a depth differs from one start date to another
        parts["probes"] += fmt::format("{} {};", probe.name,
                                       fmt::join(std::span(probe.at.point).first(model.has_layers() ? 2 : 3), " "));
    for (const KeptStatistic& kept : model.output.statistics) parts["statistics"] += kept.name + " ";
    parts["statistics"] += fmt::format("{}", model.output.statistics_from);
    for (const Region& region : model.regions) parts["regions"] += region.name + ";";
    parts["observations"] = fmt::format("{} {}", model.observations_file.string(), model.observations.size());
    parts["names of sources"] = fmt::format("{}", fmt::join(model.packages, ";"));
    if (model.records_volumes()) parts["change of depth"] = "in time";
    for (const OutputFormula& formula : model.output.formulas) parts["output formulas"] += formula.name + " ";
    return parts;
}

/// Returns the start of a warning, up to its first number or line break. That part is the same for all members.
std::string before_any_number(const std::string& warning) {
    const auto ends = [](char last, char next) { return next == '\n' || (last == ' ' && next >= '0' && next <= '9'); };
    return {warning.begin(), std::ranges::adjacent_find(warning, ends)};
}

class Ensemble {
public:
    Ensemble(Options options, const SweepOptions& how);
    Sweep run();

private:
    std::unique_ptr<Config> config_of(std::size_t member) const;
    void check_members();
    /// Throws InputError if the data or the plug-ins of a finished member have changed since it ran.
    void refuse_changed_inputs() const;
    /// Throws InputError if the existing file is from another sweep. Returns whether it has format 1.
    bool check_earlier_sweep() const;
    void create_file();
    void open_file();
    void lock_output();
    /// Renames the draft to the output's name. Only the root acts.
    void publish();
    /// Returns the members that this rank must run.
    std::deque<std::size_t> members_to_run();
    void warn_of_ranks_without_a_gpu();
    void hear_from_all_ranks();
    [[noreturn]] void refuse_other_files() const;
    /// Sets up the next wave, with members from the front of `waiting`.
    std::deque<MemberRun> set_up(std::deque<std::size_t>& waiting);
    /// Runs a wave, and returns false if the sweep was stopped. This rank has `count` members in all.
    bool step(std::deque<MemberRun>& wave, std::size_t done_before, std::size_t count);
    void note_end(const MemberRun& running_member, std::future<bool> run);
    void fail(std::size_t member, const std::string& cause);
    void save_news();

    Options options_;
    Communicator communicator_;
    const SweepOptions& how_;
    std::vector<Scenario> scenarios_;
    std::unique_ptr<Config> first_;
    SweepFingerprints hasher_;
    std::vector<std::array<double, 2>> fingerprints_; ///< by member, at the start
    fs::path target_;
    fs::path written_; ///< `target_`, or a draft until a member has taken a step
    bool has_stepped_ = false;
    std::unique_ptr<OutputLock> lock_; ///< only the root holds it
    int cores_ = 1;
    std::unique_ptr<TransactionalFile> claim_; ///< the root holds it open to keep other runs out
    std::unique_ptr<SweepFile> file_;
    std::optional<Wave> room_;           ///< of the present members
    std::map<std::size_t, Status> news_; ///< statuses that are not yet in the file
    std::map<std::size_t, Status> saved_;
    std::string device_refusal_; ///< why no device could be opened for a member on its first try
    Warnings warnings_;
    Sweep result_;
};

Ensemble::Ensemble(Options options, const SweepOptions& how)
    : options_(std::move(options)), communicator_(std::exchange(options_.ranks, nullptr)), how_(how),
      warnings_(communicator_, how.warn) {
    if (how.table.empty() && how.variations.empty())
        throw InputError("error: a sweep needs scenarios\n    give --vary key=a,b or --scenarios FILE.csv");
    const Document document(options_);
    options_.text = document.source_text(); // the file may be edited while the sweep goes on
    scenarios_ = scenarios_of(how, document.root(), most_members);
    refuse_other_configs(document.effective_text() + listing_of(scenarios_), communicator_);
    for (const std::string& warning : warnings_of(scenarios_)) warnings_.add(warning, warning);
    for (const Scenario& scenario : scenarios_) result_.members.push_back({scenario});

    first_ = config_of(0);
    first_->model.config_text = document.effective_text();
    for (const Field& field : first_->model.fields)
        if (field.awaits_host()) field.origin.reject("has no values", "a sweep cannot feed it");
    check_members();
    result_.output = first_->model.output.file;
    cores_ = cpu::thread_count(first_->settings.threads > 0 ? first_->settings.threads : communicator_.cores());
    if (how.checking) how.checking(result_.output, first_->model.inputs());
    if (communicator_.is_root())
        target_ = fs::absolute(checked_target(first_->model, communicator_, how.overwrite || options_.resume));
    written_ = target_ = communicator_.broadcast(target_.string());
    if (std::error_code ignored; fs::equivalent(target_, how.table, ignored))
        throw InputError(fmt::format("error: the output {} is the table of scenarios", result_.output.string()));
}

// A species with a threshold also keeps its maximum, from which its map of risk is computed.
std::unique_ptr<Config> Ensemble::config_of(std::size_t member) const {
    Options own = options_;
    std::ranges::copy(scenarios_[member].settings, std::back_inserter(own.settings));
    try {
        std::unique_ptr<Config> config = read_config(own);
        Model& model = config->model;
        for (int s = 0; s < std::ssize(model.species); ++s)
            if (!model.species[s].thresholds.empty()) keep_the_maximum(model, s);
        return config;
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}\n    in member {}: {}", error.what(), member, describe(scenarios_[member])));
    }
}

void Ensemble::check_members() {
    const std::map<std::string, std::string> shared = layout_of(first_->model, scenarios_);
    fingerprints_.resize(scenarios_.size());
    for (std::size_t member = 0; member < scenarios_.size(); ++member) {
        const std::unique_ptr<Config> config = config_of(member);
        if (std::cmp_equal(member % communicator_.size(), communicator_.rank()))
            fingerprints_[member] = hasher_.of(config->model);
        std::map<std::string, std::string> own = layout_of(config->model, scenarios_);
        for (const auto& part : shared) own.try_emplace(part.first);
        for (const auto& [what, text] : own)
            if (!shared.contains(what) || shared.at(what) != text)
                throw InputError(
                    fmt::format("error: member {} ({}) differs from the first in its {}\n    members share one "
                                "file, so run such cases apart",
                                member, describe(scenarios_[member]), what));
    }
    // Each rank has read the data of its share of the members.
    for (std::size_t part = 0; part < std::size(fingerprint_names); ++part) {
        std::vector<double> hashes;
        for (const std::array<double, 2>& own : fingerprints_) hashes.push_back(own[part]);
        for (std::size_t member = 0; const double hash : communicator_.sum(hashes))
            fingerprints_[member++][part] = hash;
    }
}

bool Ensemble::check_earlier_sweep() const {
    const IoLibraryLock lock;
    std::vector<std::string> changes;
    bool is_of_format_1 = false;
    try {
        const netcdf::File file = netcdf::open_result(target_, result_format_version, true);
        const netcdf::Variable attributes{file.id(), netcdf::of_the_group};
        is_of_format_1 = attributes.numbers("format_version") == std::vector<double>{1};
        changes = changes_between(attributes.text("config"), first_->model.config_text);
        if (attributes.text("scenarios") != trimmed(listing_of(scenarios_)))
            changes.emplace_back("it has other scenarios");
        const std::optional<netcdf::Variable> time = netcdf::Variable::find(file.id(), "time");
        if (!time || time->read_all() != OutputSchedule(first_->model).records.all())
            changes.emplace_back("it has other times");
    } catch (const netcdf::Error& error) {
        changes = {error.what()};
    }
    if (!changes.empty())
        throw InputError(
            fmt::format("error: cannot resume {}: {}\n    replace it with --overwrite, and without --resume",
                        result_.output.string(), fmt::join(changes, "; ")));
    return is_of_format_1;
}

void Ensemble::refuse_changed_inputs() const {
    for (std::size_t n = 0; n < std::size(fingerprint_names); ++n) {
        if (!file_->has(fingerprint_path(n))) continue; // format 1 lacks them
        const std::vector<double> earlier = file_->read(fingerprint_path(n), 0, scenarios_.size());
        for (std::size_t member = 0; member < earlier.size(); ++member)
            if (file_->statuses()[member] == Status::done && earlier[member] != fingerprints_[member][n])
                throw InputError(fmt::format(
                    "error: cannot resume {}: the {} changed since member {} ran\n    replace it with --overwrite, and without --resume",
                    result_.output.string(), n == 0 ? "data of its fields or observations" : "plug-ins", member));
    }
}

void Ensemble::lock_output() {
    try {
        lock_ = std::make_unique<OutputLock>(target_);
    } catch (const DiskError& error) {
        throw InputError(
            fmt::format("error: the output {} cannot be written: {}", result_.output.string(), error.what()));
    }
    checked_target(first_->model, communicator_,
                   how_.overwrite || options_.resume); // again, now that no other run can act
}

void Ensemble::publish() {
    if (!communicator_.is_root() || written_ == target_) return;
    lock_->publish_draft();
    written_ = target_;
    std::error_code ignored;
    fs::remove(checkpoint_path(target_), ignored);
}

void Ensemble::create_file() {
    const IoLibraryLock lock;
    try {
        written_ = lock_->new_draft();
        lay_out_sweep(written_, first_->model, first_->scene, scenarios_);
        if (!fs::exists(target_)) publish();
    } catch (const std::runtime_error& error) {
        const double bytes = output_bytes(first_->model, first_->scene) * static_cast<double>(scenarios_.size());
        throw InputError(fmt::format(
            "error: the output {} cannot be written: {}\n    it takes all its room at the start, which is about {}",
            result_.output.string(), error.what(), bytes_text(bytes)));
    }
}

void Ensemble::open_file() {
    if (communicator_.is_root()) claim_ = std::make_unique<TransactionalFile>(written_);
    written_ = communicator_.broadcast(written_.string());
    file_ = std::make_unique<SweepFile>(written_, scenarios_.size());
    const std::size_t hash =
        std::hash<std::string_view>()({reinterpret_cast<const char*>(file_->statuses().data()), scenarios_.size()});
    if (communicator_.any(hash != communicator_.broadcast(hash))) refuse_other_files();
}

void Ensemble::refuse_other_files() const {
    throw RunError(fmt::format(
        "error: the ranks do not see the same {}\n    a sweep needs a file system that all share", target_.string()));
}

std::deque<std::size_t> Ensemble::members_to_run() {
    if (communicator_.is_root()) lock_output();
    if (communicator_.broadcast(options_.resume && fs::exists(target_))) {
        if (communicator_.any(communicator_.is_root() && check_earlier_sweep())) {
            for (const auto& [key, value] : defaults_of_format_1(first_->model))
                options_.settings.push_back({key, value});
            for (std::size_t member = 0; member < scenarios_.size(); ++member)
                fingerprints_[member] = hasher_.of(config_of(member)->model);
        }
        open_file();
        refuse_changed_inputs();
    }
    std::deque<std::size_t> own;
    for (std::size_t member = 0, turn = 0; member < scenarios_.size(); ++member)
        if ((!file_ || file_->statuses()[member] != Status::done) &&
            std::cmp_equal(turn++ % communicator_.size(), communicator_.rank()))
            own.push_back(member);
    return own;
}

void Ensemble::fail(std::size_t member, const std::string& cause) {
    result_.members[member].failure = cause;
    news_[member] = Status::failed;
}

std::deque<MemberRun> Ensemble::set_up(std::deque<std::size_t>& waiting) {
    std::deque<MemberRun> wave;
    Wave& room = room_.emplace(communicator_, cores_, waiting.size(), how_.at_once);
    for (; !waiting.empty() && room.has_room(); waiting.pop_front()) {
        const std::size_t member = waiting.front();
        bool has_device = false;
        try {
            std::unique_ptr<Config> config = config_of(member);
            if (hasher_.of(config->model) != fingerprints_[member])
                throw InputError("error: its data files were changed during the sweep");
            std::string why_no_gpu;
            const Stopwatch opening;
            std::unique_ptr<Device> device = open_device(*config, communicator_.apart(), why_no_gpu);
            has_device = true;
            if (result_.at_once == 0 && wave.empty()) result_.summary.device_seconds += opening.seconds();
            Engine& engine = *wave.emplace_back(member, room.add(std::move(config), std::move(device))).engine;
            Overview overview = overview_of(engine, engine.config().scene);
            overview.why_no_gpu = why_no_gpu;
            for (const std::string& warning : overview.warnings) warnings_.add(before_any_number(warning), warning);
            if (result_.overview.cells == 0) result_.overview = overview;
        } catch (const InputError& error) {
            fail(member, error.what());
            if (!has_device && file_ && file_->statuses()[member] == Status::waiting) device_refusal_ = error.what();
        }
    }
    result_.at_once = std::max(result_.at_once, static_cast<int>(wave.size()));
    return wave;
}

void Ensemble::warn_of_ranks_without_a_gpu() {
    const Overview& own = result_.overview;
    if (communicator_.any(own.device == "gpu") && !own.why_no_gpu.empty())
        warnings_.add("no GPU", fmt::format("warning: rank {} runs its members on the CPU while others have a GPU: {}",
                                            communicator_.rank(), own.why_no_gpu));
}

void Ensemble::note_end(const MemberRun& running_member, std::future<bool> run) {
    result_.summary.steps += running_member.engine->steps();
    for (const auto& [kind, text] : running_member.warnings)
        warnings_.add(kind, fmt::format("{}\n    in member {}, and maybe in others", text, running_member.member));
    try {
        news_[running_member.member] = run.get() ? Status::done : Status::waiting;
        has_stepped_ = has_stepped_ || running_member.engine->steps() > 0;
    } catch (const RunError& error) {
        fail(running_member.member, error.what());
    }
}

void Ensemble::save_news() {
    file_->set_statuses(news_);
    saved_.merge(news_);
}

bool Ensemble::step(std::deque<MemberRun>& wave, std::size_t done_before, std::size_t count) {
    using namespace std::chrono_literals;
    std::atomic<bool> stops = false;
    std::vector<std::future<bool>> running;
    const Stopwatch stepping;
    try {
        for (MemberRun& running_member : wave)
            running.push_back(std::async(std::launch::async, [&] { return running_member.run(*file_, stops); }));
        Stopwatch unsaved;
        for (auto next = running.begin(); next != running.end();
             next = std::ranges::find_if(running, &std::future<bool>::valid)) {
            next->wait_for(50ms);
            auto done = static_cast<double>(done_before);
            for (std::size_t n = 0; n < wave.size(); ++n) {
                if (running[n].valid() && running[n].wait_for(0s) == std::future_status::ready)
                    note_end(wave[n], std::move(running[n]));
                done += wave[n].share;
                has_stepped_ = has_stepped_ || wave[n].share > 0;
            }
            if (has_stepped_) publish();
            if (how_.progress && !how_.progress(done / static_cast<double>(count))) stops = true;
            if (!news_.empty() && unsaved.seconds() > 2) { // so that a kill does not lose the finished members
                save_news();
                unsaved = {};
            }
        }
    } catch (...) { // the futures wait for their threads
        stops = true;
        for (MemberRun& running_member : wave | std::views::drop(running.size())) running_member.stay_behind();
        throw;
    }
    result_.summary.stepping_seconds += stepping.seconds();
    return !stops;
}

void Ensemble::hear_from_all_ranks() {
    Summary& summary = result_.summary;
    const std::vector<std::int64_t> steps = communicator_.all_gather(summary.steps);
    summary.steps = std::reduce(steps.begin(), steps.end());
    summary.stepping_seconds = communicator_.max(summary.stepping_seconds);
    result_.at_once = communicator_.max(result_.at_once);
    Overview& overview = result_.overview; // the first rank may have run none
    const int teller =
        communicator_.min(overview.cells > 0 ? communicator_.rank() : communicator_.size()) % communicator_.size();
    for (std::string* word : {&overview.device, &overview.processor, &overview.strategy, &overview.shape,
                              &overview.launch, &overview.precision})
        *word = communicator_.all_gather(*word)[teller];
    for (std::int64_t* cells : {&overview.cells, &overview.fluid_cells})
        *cells = communicator_.all_gather(*cells)[teller];
    warnings_.collect();

    std::vector<double> told(scenarios_.size());
    for (const auto& [member, status] : saved_) told[member] = static_cast<double>(status);
    told = communicator_.sum(told);
    file_ = std::make_unique<SweepFile>(written_, scenarios_.size()); // NFS shows others' bytes only once it is opened
    for (std::size_t n = 0; n < told.size(); ++n) {
        Member& member = result_.members[n];
        const auto status = static_cast<Status>(told[n]);
        if (communicator_.is_root() && status != Status::waiting && status != file_->statuses()[n])
            refuse_other_files();
        member.is_done = file_->statuses()[n] == Status::done;
        if (status == Status::failed) member.failure = std::ranges::max(communicator_.all_gather(member.failure));
    }
}

Sweep Ensemble::run() {
    const Stopwatch whole;
    std::deque<std::size_t> waiting = members_to_run();
    const std::size_t count = waiting.size();
    std::deque<MemberRun> wave = set_up(waiting);
    if (!communicator_.any(!wave.empty())) { // fail before anything is written
        const std::string cause = file_ ? std::ranges::max(communicator_.all_gather(device_refusal_))
                                        : communicator_.broadcast(result_.members[0].failure);
        if (!cause.empty()) throw InputError(cause);
    }
    if (!file_) {
        if (communicator_.is_root()) create_file();
        open_file();
    }
    warn_of_ranks_without_a_gpu();
    result_.overview.output_bytes = static_cast<double>(fs::file_size(written_));
    warnings_.collect();
    if (how_.starting) how_.starting(result_.overview);

    while (!wave.empty() || !news_.empty()) {
        for (MemberRun& running_member : wave) {
            running_member.write_cells(*file_);
            for (std::size_t n = 0; n < std::size(fingerprint_names); ++n)
                if (file_->has(fingerprint_path(n)))
                    file_->write(fingerprint_path(n), running_member.member, &fingerprints_[running_member.member][n],
                                 1);
        }
        const bool goes_on = step(wave, count - waiting.size() - wave.size(), count);
        save_news();
        wave.clear();
        if (goes_on) wave = set_up(waiting);
    }
    result_.summary.finished = !communicator_.any(saved_.size() < count ||
                                                  std::ranges::count(saved_ | std::views::values, Status::waiting) > 0);
    if (communicator_.any(has_stepped_)) publish();
    written_ = communicator_.broadcast(written_.string());
    hear_from_all_ranks();
    if (written_ != target_)
        throw RunError(fmt::format("error: no member took a step, so {} is as it was\n{}", result_.output.string(),
                                   result_.members[0].failure));
    result_.summary.startup_seconds = whole.seconds() - result_.summary.stepping_seconds;
    const Stopwatch closing;
    if (result_.summary.finished && communicator_.is_root()) write_maps(*file_, first_->model);
    result_.summary.closing_seconds = closing.seconds();
    return result_;
}

} // namespace

Sweep sweep(const Options& options, const SweepOptions& how) {
    const DefaultFloatingPoint plain;
    try {
        return Ensemble(options, how).run();
    } catch (const DiskError& error) {
        throw RunError(
            fmt::format("error: cannot write the sweep: {}\n    it keeps its finished members, and --resume goes on",
                        error.what()));
    }
}

} // namespace sim
