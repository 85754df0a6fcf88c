#include "core/output/output_writer.hpp"

#include "core/base/io_library_lock.hpp"
#include "core/output/result_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <utility>

namespace sim {

namespace fs = std::filesystem;

using Progress = Checkpoint::Progress;

// A reader sees a record within this time, or as soon as it is written where it has this many bytes.
constexpr double seconds_between_commits = 0.1;
constexpr std::uint64_t bytes_between_commits = std::uint64_t{64} << 10U;
constexpr double seconds_between_statistics = 10;
constexpr double seconds_on_trial = 5;
constexpr long long steps_on_trial = 20;

OutputWriter::OutputWriter(Diagnostics& diagnostics, const RunOptions& options, Resumption* resumption,
                           const Steering& steering)
    : diagnostics_(diagnostics), engine_(diagnostics.engine), model_(engine_.model()),
      communicator_(engine_.communicator()), options_(options), steering_(steering), logged_(steering.log.size()),
      schedule_(model_), slabs_(slabs_of(model_.grid.domain().box())),
      target_(checked_target(model_, communicator_, options.overwrite || resumption != nullptr)), negatives_(engine_) {
    if (communicator_.is_root()) allocate_buffers();
    const Checkpoint* checkpoint = resumption != nullptr ? resumption->checkpoint() : nullptr;
    try {
        engine_.io().wait(); // let the reading ahead finish
        if (communicator_.is_root()) open(resumption);
    } catch (const InputError&) {
        throw;
    } catch (const std::runtime_error& error) {
        throw InputError(
            fmt::format("error: the output {} cannot be written: {}", model_.output.file.string(), error.what()));
    }
    is_a_draft_ = communicator_.broadcast(is_a_draft_);
    if (checkpoint == nullptr) return;
    resumed_ = checkpoint->stage;
    saved_ = checkpoint->steering;
    logged_ = saved_.log.size();
    negatives_.peaks = checkpoint->peaks;
    last_record_ = checkpoint->last_record;
    while (has_come(schedule_.next(), checkpoint->position.settled())) schedule_.skip(schedule_.next());
}

void OutputWriter::open(Resumption* resumption) {
    const IoLibraryLock lock;
    lock_ = std::make_unique<OutputLock>(target_);
    checked_target(model_, communicator_,
                   options_.overwrite || resumption != nullptr); // again, now that no other run can act
    if (resumption != nullptr) resumption->refuse_if_overtaken();
    if (resumption != nullptr && resumption->checkpoint() != nullptr) {
        file_ = std::make_unique<ResultFile>(resumption->take_back(), model_);
        return;
    }
    const fs::path draft = lock_->new_draft();
    lay_out_result(draft, model_, diagnostics_.scene(), slabs_[0]);
    file_ = std::make_unique<ResultFile>(std::make_unique<TransactionalFile>(draft), model_);
    is_a_draft_ = fs::exists(target_);
    if (!is_a_draft_) rename_draft();
}

// The checkpoint is written first, so that the new result never stands beside an old checkpoint. Freeing a large file
// takes a while, so the old files are replaced while they are open, and another thread closes them.
void OutputWriter::rename_draft() {
    std::array old{std::ifstream(target_), std::ifstream(checkpoint_path(target_))};
    write_checkpoint(target_, {}, engine_, nullptr, false);
    lock_->publish_draft();
    freeing_ = std::async(std::launch::async, [old = std::move(old)]() mutable {
        for (std::ifstream& file : old) file.close();
    });
}

void OutputWriter::publish() {
    if (std::exchange(is_a_draft_, false)) submit([this] { rename_draft(); });
}

OutputWriter::~OutputWriter() {
    const auto close = [this] {
        const std::unique_ptr<ResultFile> file = std::move(file_);
        if (file && !broken_ && file->is_whole()) file->commit();
    };
    engine_.io().submit(close).wait();
}

// Two records in flight keep both the device and the disk busy.
void OutputWriter::allocate_buffers() {
    constexpr std::size_t most_bytes = std::size_t{256} << 20U, most_staged = std::size_t{64} << 20U, most_buffers = 64;
    Device& device = engine_.workspace().device;
    const Output& output = model_.output;
    const std::size_t bytes = static_cast<std::size_t>(slabs_[0].count()) *
                              (output.statistics.empty() ? model_.value_bytes() : sizeof(double));
    const std::size_t in_a_record =
        slabs_.size() * (model_.grids_in_a_record() + (model_.records_volumes() ? 1 : 0) + output.statistics.size());
    const std::size_t count =
        std::min({2 * in_a_record, most_bytes / bytes, engine_.io().overlaps() ? most_buffers : 1});
    for (std::size_t n = 0; n < count; ++n) host_buffers_.push_back({device.allocate_pinned(bytes)});
    if (!device.is_gpu() || !engine_.io().overlaps() || !communicator_.is_alone()) return;
    for (std::size_t n = 0; n < std::min(in_a_record, most_staged / bytes); ++n)
        staging_buffers_.push_back({device.allocate(bytes)});
}

std::function<void()> OutputWriter::dispatch(const Box& slab, std::size_t value_bytes, const Packer& pack, void* to) {
    Device& device = engine_.workspace().device;
    if (staging_buffers_.empty()) {
        engine_.workspace().subdomain.collectives.gather(slab, value_bytes, pack, to);
        return device.fence();
    }
    StagingBuffer& staging = staging_buffers_.emplace_back(staging_buffers_.front());
    staging_buffers_.pop_front();
    staging.left();
    pack(slab, staging.values.get());
    return staging.left = device.send(to, staging.values.get(), static_cast<std::size_t>(slab.count()) * value_bytes);
}

void OutputWriter::send(std::size_t value_bytes, const Packer& pack, const Writer& write) {
    for (const Box& slab : slabs_) {
        if (!communicator_.is_root()) {
            dispatch(slab, value_bytes, pack, nullptr);
            continue;
        }
        HostBuffer& buffer = host_buffers_.emplace_back(host_buffers_.front());
        host_buffers_.pop_front();
        if (buffer.written.valid()) buffer.written.get();
        void* values = buffer.values.get();
        buffer.written = submit([write, slab, values, arrived = dispatch(slab, value_bytes, pack, values)] {
            arrived();
            write(slab, values);
        });
    }
}

std::shared_future<void> OutputWriter::submit(std::function<void()> job) {
    constexpr std::size_t most_waiting = 4096;
    if (!communicator_.is_root()) return {};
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

void OutputWriter::wait() {
    for (const std::shared_future<void>& job : std::exchange(jobs_, {})) job.get();
}

void OutputWriter::write_statistics() {
    const double now = engine_.now();
    for (std::size_t n = 0; n < model_.output.statistics.size(); ++n)
        send(
            sizeof(double),
            [&](const Box& slab, void* values) { engine_.workspace().statistics.pack(n, now, slab, values); },
            [this, n, now](const Box& slab, const void* values) {
                file_->write_statistic(model_.output.statistics[n].name, slab, values, now);
            });
    since_statistics_.emplace();
}

void OutputWriter::write_record(double time) {
    const std::vector<Budget> budget = negatives_.look(engine_, options_.warn);

    if (keeps_the_flow(model_, diagnostics_.scene()))
        submit([this, arrows = diagnostics_.arrows()] { file_->write_arrows(arrows); });
    const auto send_field = [&](const std::string& name, const Packer& pack) {
        send(model_.value_bytes(), pack,
             [this, &name](const Box& slab, const void* values) { file_->write_field(name, slab, values); });
    };
    diagnostics_.each_field(send_field);
    if (communicator_.any(!since_statistics_ || since_statistics_->seconds() > seconds_between_statistics))
        write_statistics();
    submit([this, time, budget] {
        file_->end_record(time, budget);
        if (file_->disk().uncommitted() >= bytes_between_commits) file_->commit(true);
    });
    last_record_ = engine_.now();
}

void OutputWriter::begin() {
    // A finished file needs a checkpoint to roll back to before anything is added to it.
    if (resumed_ == Progress::finished) save(Progress::running);
    if (resumed_) {
        submit([this] { file_->replace_config(); });
        return commit();
    }
    for (const Box& slab : slabs_) {
        submit(
            [this, slab, cells = diagnostics_.cells(slab)] { file_->write_cells(slab, cells.fluid, cells.breadths); });
        if (model_.has_land() || model_.has_breadth()) wait(); // or all slabs might be in memory at once
    }
    write_what_is_due();
    commit();
}

void OutputWriter::write_what_is_due() {
    // The probes come first, or their small copy from the device would wait behind the record.
    if (const std::optional<double> time = schedule_.probes.take(engine_.now()))
        submit([this, at = *time, values = diagnostics_.samples()] { file_->add_samples(at, values); });
    if (schedule_.observations.take(engine_.now()))
        submit([this, samples = diagnostics_.observed()] { file_->add_modelled(samples); });
    if (const std::optional<double> time = schedule_.records.take(engine_.now())) {
        write_record(*time);
        if (on_record) on_record(schedule_.records.taken() - 1);
    }

    has_news_ = true;
}

void OutputWriter::commit(bool may_wait) {
    if (logged_ != steering_.log.size()) submit([this, log = steering_.log] { file_->replace_changes(log); });
    logged_ = steering_.log.size();
    has_news_ = false;
    submit([this, may_wait] {
        if (!file_->commit(may_wait)) has_news_ = true;
    });
    since_commit_ = {};
}

// A run that ends before its first checkpoint is cheap to repeat, so it does not sync to the disk.
void OutputWriter::save(Progress stage) {
    is_durable_ = is_durable_ || resumed_ || stage == Progress::running;
    commit();
    publish();
    wait();
    Checkpoint checkpoint;
    checkpoint.stage = stage;
    checkpoint.peaks = negatives_.peaks;
    checkpoint.last_record = last_record_.value_or(0);
    checkpoint.steering = steering_;
    try {
        write_checkpoint(target_, std::move(checkpoint), engine_, file_ ? &file_->disk() : nullptr, is_durable_);
    } catch (const DiskError& error) {
        throw RunError(fmt::format("error: cannot write the checkpoint {} at {}: {}",
                                   checkpoint_path(model_.output.file).string(), model_.timing.describe(engine_.now()),
                                   error.what()));
    }
    since_checkpoint_ = {};
    saved_ = steering_;
}

void OutputWriter::before_a_change() {
    if (model_.output.checkpoint_every < infinity && !has_changes_on_trial()) save(Progress::running);
    since_change_ = {};
    steps_at_change_ = engine_.steps();
}

bool OutputWriter::has_changes_on_trial() const {
    return model_.output.checkpoint_every < infinity && saved_.log.size() != steering_.log.size();
}

void OutputWriter::attend(bool stopping) {
    if (engine_.steps() > 0) publish();
    const double every = model_.output.checkpoint_every;
    const bool ends_a_trial = has_changes_on_trial() && since_change_.seconds() >= seconds_on_trial &&
                              engine_.steps() - steps_at_change_ >= steps_on_trial;
    if (every < infinity && communicator_.any(stopping || ends_a_trial || since_checkpoint_.seconds() >= every))
        save(Progress::running);
    if (has_news_ && since_commit_.seconds() >= seconds_between_commits) commit(true);
}

std::vector<Budget> OutputWriter::finish(bool reached_the_end) {
    if (last_record_ != engine_.now()) write_record(engine_.now());
    write_statistics();
    commit();
    publish();
    wait();
    if (reached_the_end) {
        std::error_code ignored;
        try {
            if (model_.output.checkpoint_every < infinity)
                save(Progress::finished);
            else if (communicator_.is_root())
                fs::remove(checkpoint_path(target_), ignored);
        } catch (const std::runtime_error& error) {
            if (communicator_.is_root()) fs::remove(checkpoint_path(target_), ignored);
            if (!communicator_.is_alone()) // the other ranks may be waiting in a collective call
                throw RunError(fmt::format("{}\n    the result is whole, but cannot be extended", error.what()));
            if (options_.warn)
                options_.warn(fmt::format("warning: the result is whole, but cannot be extended\n{}", error.what()));
        }
    }
    return engine_.budget().budgets();
}

} // namespace sim
