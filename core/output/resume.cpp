#include "core/output/resume.hpp"

#include "core/base/io_library_lock.hpp"
#include "core/base/text.hpp"
#include "core/config/changes.hpp"
#include "core/io/netcdf.hpp"
#include "core/model/fingerprints.hpp"
#include "core/model/schedule.hpp"
#include "core/output/result_layout.hpp"
#include "core/stepping/restart.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace sim {
namespace {

namespace fs = std::filesystem;
using Progress = Checkpoint::Progress;

/// A piece of an array on its way between the devices and a file.
struct Slab {
    int species; ///< -1 for any other array
    Store store;
    Box box;
    Operations operations;
    std::size_t value_bytes;
    std::span<char> bytes; ///< the packed values, on the root only

    Store packed(const Box& part, void* values) const { return {.array = packed_array(values, part, value_bytes)}; }
};

/// Calls `visit` for each slab of each array, in the order in which a checkpoint stores them.
template <class Visit> void each_slab(Engine& engine, int version, Visit visit) {
    Workspace& workspace = engine.workspace();
    const Model& model = engine.model();
    const std::vector<Box> slabs = slabs_of(workspace.layout.domain.whole());
    const auto cells = [&](const Box& slab) {
        return static_cast<std::size_t>(engine.communicator().is_root() ? slab.count() : 0);
    };
    const Memory room = workspace.device.allocate_pinned(cells(slabs[0]) * sizeof(double));
    const auto in_slabs = [&](int species, const Store& store, bool doubles) {
        const std::size_t bytes = doubles ? sizeof(double) : sizeof(float);
        for (const Box& slab : slabs)
            visit(Slab{species,
                       store,
                       slab,
                       Operations(workspace.device, doubles),
                       bytes,
                       {static_cast<char*>(room.get()), cells(slab) * bytes}});
    };
    for (int s = 0; s < workspace.state.species(); ++s) in_slabs(s, workspace.state.present(s), model.doubles);
    for (const Store& store : workspace.statistics.maps()) in_slabs(-1, store, true);
    for (const Store& store : version > 1 ? auxiliary_arrays(workspace) : std::vector<Store>())
        in_slabs(-1, store, true);
    for (const Store& store : workspace.statistics.bins()) in_slabs(-1, store, false);
}

bool is_in_the_result(const Slab& slab, Progress stage, const Model& model) {
    return stage == Progress::finished && slab.species >= 0 && model.species[slab.species].written;
}

/// Calls `visit(offset, room)` for the bytes that a later commit may change, a block at a time.
template <class Visit> void each_changeable_block(const CommitMark& mark, Visit visit) {
    std::vector<char> room(std::size_t{1} << 20U);
    for (const auto& [begin, end] : mark.outside_the_bulk())
        for (std::uint64_t at = begin; at < end; at += room.size())
            visit(at, std::span(room).first(std::min(room.size(), end - at)));
}

} // namespace

fs::path checked_target(const Model& model, const Communicator& communicator, bool overwrite) {
    const Output& output = model.output;
    if (!communicator.is_root()) return output.file;
    const auto refuse = [&](std::string_view cause, std::string_view hint = {}) {
        throw InputError(with_hint(fmt::format("error: the output {} {}", output.file.string(), cause), hint));
    };
    std::error_code failure;
    const fs::path target = fs::weakly_canonical(fs::absolute(output.file), failure);
    if (failure) refuse("cannot be created: " + failure.message());
    if (!fs::is_directory(target.parent_path(), failure)) refuse("lies in a folder that does not exist");
    if (!fs::exists(target, failure)) return target;
    if (!fs::is_regular_file(target, failure)) refuse("exists and is not a plain file");
    for (const fs::path& input : model.inputs())
        if (fs::equivalent(input, target, failure)) refuse("is one of the run's own inputs");
    if (TransactionalFile::is_in_use(target)) refuse("is being written by another run");
    if (!overwrite)
        refuse("exists already", "go on with --resume, replace it with --overwrite, or name another with --output");
    return target;
}

void write_checkpoint(const fs::path& target, Checkpoint checkpoint, Engine& engine, const TransactionalFile* result,
                      bool durable) {
    const Model& model = engine.model();
    checkpoint.config = model.config_text;
    if (checkpoint.stage == Progress::begun)
        return CheckpointWriter(checkpoint_path(target), checkpoint).publish(durable);

    checkpoint.species = model.species_names();
    checkpoint.times = model.output.times;
    checkpoint.position = restart_state_of(engine);
    std::unique_ptr<CheckpointWriter> writer;
    if (result != nullptr) {
        checkpoint.result = result->mark();
        writer = std::make_unique<CheckpointWriter>(checkpoint_path(target), checkpoint);
    }
    each_slab(engine, checkpoint.version, [&](const Slab& slab) {
        if (is_in_the_result(slab, checkpoint.stage, model)) return;
        const auto pack = [&](const Box& part, void* values) {
            slab.operations.copy(slab.store, slab.packed(part, values), part);
        };
        engine.workspace().subdomain.collectives.gather(slab.box, slab.value_bytes, pack, slab.bytes.data());
        engine.workspace().device.fence()();
        if (writer) writer->add(slab.bytes);
    });
    if (result == nullptr) return;
    if (checkpoint.stage == Progress::running)
        each_changeable_block(checkpoint.result, [&](std::uint64_t offset, std::span<char> room) {
            result->file().read(offset, room);
            writer->add(room);
        });
    if (durable) result->file().sync();
    writer->publish(durable);
}

Resumption::Resumption(const Model& model, const Communicator& communicator)
    : model_(model), target_(checked_target(model, communicator, true)) {
    if (communicator.is_root()) examine_files();
    finished_at_ = communicator.broadcast(finished_at_);
    if (const std::string bytes = communicator.broadcast(reader_ ? reader_->header() : ""); !bytes.empty())
        checkpoint_ = Checkpoint::from_bytes(bytes);
}

void Resumption::examine_files() {
    const IoLibraryLock lock;
    const fs::path path = checkpoint_path(target_);
    stamp_ = FileStamp::of(target_);
    try {
        if (fs::exists(path)) reader_ = std::make_unique<CheckpointReader>(path);
    } catch (const DiskError& error) {
        refuse(fmt::format("its checkpoint {} cannot be used: {}", path.string(), error.what()));
    }
    const auto is_at = [&](Progress stage) { return reader_ && reader_->checkpoint().stage == stage; };
    if (!fs::exists(target_)) {
        if (is_at(Progress::running)) refuse("its checkpoint is there, but the file is not");
        reader_.reset();
        return;
    }
    if (reader_) refuse_changes(changes_between(reader_->checkpoint().config, model_.config_text));
    const bool is_unfinished = is_at(Progress::begun) || is_at(Progress::running);
    const std::optional<double> last = read_result(is_unfinished);
    if (is_at(Progress::running) || is_at(Progress::finished)) {
        const RestartState& position = reader_->checkpoint().position;
        refuse_changes(
            changes_between(position.fingerprints,
                            fingerprints_until(model_, position.interval.time_after(position.done), Communicator())));
    }
    if (!is_unfinished && last && has_come(model_.timing.end, *last)) finished_at_ = last;
    if (finished_at_ || is_at(Progress::begun)) reader_.reset();
    if (!reader_) return;

    const Checkpoint& checkpoint = reader_->checkpoint();
    check_against_model(checkpoint);
    if (is_unfinished ? !TransactionalFile::descends_from(RawFile(target_, O_RDONLY), checkpoint.result)
                      : last != checkpoint.last_record)
        refuse("it is not the file that its checkpoint was written for");
}

void Resumption::refuse_if_overtaken() const {
    if (FileStamp::of(target_) != stamp_) throw DiskError("another run has written it meanwhile");
}

void Resumption::refuse(std::string_view cause) const {
    throw InputError(
        fmt::format("error: cannot resume {}: {}\n    to start afresh, use --overwrite in place of --resume",
                    model_.output.file.string(), cause));
}

void Resumption::refuse_changes(std::vector<std::string> changes) const {
    constexpr std::size_t most_shown = 20;
    if (changes.size() > most_shown) {
        changes[most_shown - 1] = fmt::format("and {} more", changes.size() - most_shown + 1);
        changes.resize(most_shown);
    }
    if (!changes.empty())
        refuse(fmt::format("this run differs from the earlier one\n    {}", fmt::join(changes, "\n    ")));
}

/// Checks the result against the config, and returns the time of its last record.
std::optional<double> Resumption::read_result(bool may_be_torn) const {
    try {
        const netcdf::File file = netcdf::open_result(target_, result_format_version, false);
        const netcdf::Variable attributes{file.id(), netcdf::of_the_group};
        const std::optional<netcdf::Variable> time = netcdf::Variable::find(file.id(), "time");
        refuse_changes(changes_between(attributes.text("config"), model_.config_text));
        const std::vector<double> times = time ? time->read_all() : std::vector<double>();
        const std::optional<double> last = times.empty() ? std::nullopt : std::optional(times.back());
        if (!reader_ && last && !has_come(model_.timing.end, *last) &&
            !have_the_same_time(attributes.text("config"), model_.config_text))
            refuse("it has no checkpoint from which to go on to another end");
        return last;
    } catch (const netcdf::NotAResult& error) {
        refuse(error.what());
    } catch (const netcdf::Error& error) {
        if (!may_be_torn) refuse(error.what());
        return std::nullopt;
    }
}

void Resumption::check_against_model(const Checkpoint& checkpoint) const {
    const Timing& timing = model_.timing;
    const double planned = checkpoint.position.interval.end;
    const auto so_far = [&](std::vector<double> times) {
        std::erase_if(times, [&](double time) { return has_come(planned, time); });
        return times;
    };
    std::vector<std::string> changes;
    if (checkpoint.species != model_.species_names())
        changes.push_back(fmt::format("the species came in the order {}", fmt::join(checkpoint.species, ", ")));
    if (checkpoint.version < 3 && model_.flow && model_.density && model_.treatment.changes_volumes())
        changes.emplace_back("it was begun with a density of the air that did not change");
    if (so_far(checkpoint.times) != so_far(model_.output.times))
        changes.push_back("output.times differ before " + timing.describe(planned));
    if (!has_come(planned, timing.end))
        changes.push_back(fmt::format("it ends at {}, and the steps at hand go on to {}", timing.describe(timing.end),
                                      timing.describe(planned)));
    refuse_changes(changes);
}

void Resumption::read_last_record(int species, const Box& slab, void* values) const {
    const IoLibraryLock lock;
    try {
        const netcdf::File file = netcdf::File::open(target_);
        const std::optional<netcdf::Variable> variable =
            netcdf::Variable::find(file.id(), model_.species[species].name);
        if (!variable) refuse("it lacks " + model_.species[species].name);
        std::vector<std::size_t> start{variable->dimensions()[0].size - 1}, count{1};
        append_box(model_.grid, slab, start, count);
        const std::vector<double> read = variable->read(start, count);
        if (model_.doubles)
            std::ranges::copy(read, static_cast<double*>(values));
        else
            std::ranges::transform(read, static_cast<float*>(values),
                                   [](double value) { return static_cast<float>(value); });
    } catch (const netcdf::Error& error) {
        refuse(error.what());
    }
}

void Resumption::restore(Engine& engine) {
    refuse_changes(sim::restore(engine, checkpoint()->position, [&] { restore_arrays(engine); }));
    if (checkpoint()->version == 1)
        engine.workspace().statistics.observe(
            engine.now(), 0,
            {engine.workspace().layout.domain.box()}); // format 1 lacks the statistics' previous values
}

void Resumption::restore_arrays(Engine& engine) {
    each_slab(engine, checkpoint()->version, [&](const Slab& slab) {
        if (reader_ && is_in_the_result(slab, checkpoint()->stage, model_))
            engine.io().submit([&] { read_last_record(slab.species, slab.box, slab.bytes.data()); }).get();
        else if (reader_)
            reader_->take(slab.bytes);
        const auto unpack = [&](const Box& part, void* values) {
            slab.operations.copy(slab.packed(part, values), slab.store, part);
        };
        engine.workspace().subdomain.collectives.scatter(slab.box, slab.value_bytes, unpack, slab.bytes.data());
    });
}

// A finished result may have been edited since. It is then taken as it is, and none of it counts as bulk.
std::unique_ptr<TransactionalFile> Resumption::take_back() {
    const Checkpoint& checkpoint = reader_->checkpoint();
    auto disk = std::make_unique<TransactionalFile>(target_);
    if (checkpoint.stage == Progress::running)
        each_changeable_block(checkpoint.result, [&](std::uint64_t offset, std::span<char> room) {
            reader_->take(room);
            disk->file().write(offset, room);
        });
    if (checkpoint.stage == Progress::running || (disk->length() == checkpoint.result.length &&
                                                  TransactionalFile::descends_from(disk->file(), checkpoint.result)))
        disk->return_to(checkpoint.result);
    return disk;
}

} // namespace sim
