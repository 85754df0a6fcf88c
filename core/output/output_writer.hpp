// Writes an engine's state to the output file when the schedules say so. Only the root rank has the file, and the
// others send it their parts.
#pragma once

#include "core/base/stopwatch.hpp"
#include "core/io/output_lock.hpp"
#include "core/model/schedule.hpp"
#include "core/output/diagnostics.hpp"
#include "core/output/negative_values.hpp"
#include "core/output/result_file.hpp"
#include "core/output/resume.hpp"

#include <atomic>
#include <deque>

namespace sim {

class OutputWriter {
public:
    /// Creates the file or, when resuming, rolls it back to the checkpoint. Throws InputError, with no result lost, if
    /// that is not allowed or not possible.
    OutputWriter(Diagnostics& diagnostics, const RunOptions& options, Resumption* resumption, const Steering& steering);

    /// Waits for pending writes, and commits the file unless a record is half written.
    ~OutputWriter();
    OutputWriter(const OutputWriter&) = delete;
    OutputWriter& operator=(const OutputWriter&) = delete;

    /// Called with the number of each record that is due, while the engine has its state.
    std::function<void(std::size_t)> on_record;

    /// Returns the time of the next output, or infinity after the last.
    double next() const { return schedule_.next(); }
    /// Whether the file is still a draft beside a result that it will replace once a step has been taken.
    bool spares_the_earlier_result() const { return is_a_draft_ && engine_.steps() == 0; }
    /// Writes the mask, the volumes and the first record, unless the file has them.
    void begin();
    void write_what_is_due();
    /// Call it between two batches of steps. It commits data that have waited long, and writes a checkpoint if one is
    /// due.
    void attend(bool stopping);
    void save(Checkpoint::Progress stage);
    /// Waits for all pending writes. Throws DiskError.
    void wait();
    /// Writes a checkpoint from which a change can be undone, unless earlier changes are still on trial and have one.
    void before_a_change();
    /// A change made in the window is on trial, and not in the checkpoint, until the run has gone on with it for a
    /// while without failing.
    bool has_changes_on_trial() const;
    const Steering& saved_steering() const { return saved_; }
    /// Adds a record for the present, unless there is one, and commits the file. Returns the last budget.
    std::vector<Budget> finish(bool reached_the_end);
    /// Call it after `finish`.
    std::vector<Misfit> misfits() { return file_ ? file_->misfits() : std::vector<Misfit>(); }

private:
    /// Host memory that carries a slab of a species from the device to the file.
    struct HostBuffer {
        Memory values;
        std::shared_future<void> written;
    };

    /// GPU memory that holds a slab during its copy to the host, so that the steps need not wait for that.
    struct StagingBuffer {
        Memory values;
        std::function<void()> left = [] {};
    };

    using Writer = std::function<void(const Box& slab, const void* values)>;

    void open(Resumption* resumption);
    void rename_draft();
    /// Renames the draft to the output's name, after the pending writes.
    void publish();
    /// Starts to copy a slab to the host, and returns a function that waits for its arrival.
    std::function<void()> dispatch(const Box& slab, std::size_t value_bytes, const Packer& pack, void* to);
    void send(std::size_t value_bytes, const Packer& pack, const Writer& write);
    /// Hands work on the file to the I/O thread. After a failure nothing more is written, and a later call throws.
    std::shared_future<void> submit(std::function<void()> job);
    void allocate_buffers();
    void write_statistics();
    void write_record(double time);
    void commit(bool may_wait = false);

    Diagnostics& diagnostics_;
    Engine& engine_;
    const Model& model_;
    const Communicator& communicator_;
    const RunOptions& options_;
    const Steering& steering_;
    std::size_t logged_ = 0; ///< how much of the steering log the file has
    Steering saved_;         ///< the steering that the checkpoint has
    Stopwatch since_change_;
    long long steps_at_change_ = 0;
    OutputSchedule schedule_;
    std::vector<Box> slabs_;
    std::filesystem::path target_;
    std::unique_ptr<OutputLock> lock_; ///< only the root holds it
    bool is_a_draft_ = false;
    std::future<void> freeing_; ///< closes the replaced files in the background
    std::optional<Checkpoint::Progress> resumed_;
    std::unique_ptr<ResultFile> file_;
    std::deque<HostBuffer> host_buffers_;       ///< the least recently used comes first
    std::deque<StagingBuffer> staging_buffers_; ///< likewise
    std::deque<std::shared_future<void>> jobs_;
    bool broken_ = false; ///< only the I/O thread uses this

    NegativeValueCheck negatives_;
    std::optional<double> last_record_;
    bool is_durable_ = false;
    std::atomic<bool> has_news_ = false; ///< there are data to commit, or a commit was put off
    Stopwatch since_commit_, since_checkpoint_;
    std::optional<Stopwatch> since_statistics_;
};

} // namespace sim
