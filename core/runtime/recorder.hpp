// Writes an engine's state to the output file when the schedules say so.
#pragma once

#include "core/io/result_file.hpp"
#include "core/runtime/engine.hpp"
#include "core/runtime/schedule.hpp"

#include <chrono>

namespace sim {

/// The file that the output's path leads to. Throws InputError where it may not be written.
std::filesystem::path checked_target(const Model& model, bool overwrite);

class Recorder {
public:
    /// Creates the file. Throws InputError, with nothing touched, where it may not or cannot.
    Recorder(Engine& engine, const RunOptions& options);

    /// Waits for what is still being written.
    ~Recorder();
    Recorder(const Recorder&) = delete;
    Recorder& operator=(const Recorder&) = delete;

    /// When something is next written; infinite after the end.
    double next() const { return timetable_.next(); }
    /// Writes the mask, the volumes and the first record.
    void begin();
    void write_what_is_due();
    /// Adds a record for the present, unless there is one, and closes the file. Returns the last budget.
    std::vector<Budget> finish();

private:
    /// Host memory that carries a slab of a species from the device to the file.
    struct Parcel {
        Memory values;
        std::shared_future<void> written;
    };

    /// Memory on a GPU in which a slab waits for the bus, so that the steps need not.
    struct Dock {
        Memory values;
        std::function<void()> left = [] {};
    };

    /// Starts a slab on its way to the host, and gives a fence for its arrival.
    std::function<void()> dispatch(int species, const Box& slab, void* to);
    /// Hands work on the file to the I/O thread. After a failure nothing more is written, and a later call throws.
    std::shared_future<void> submit(std::function<void()> job);
    void allocate_parcels();
    void write_record(double time);
    void warn_if_negative(int species, const Totals& totals);

    Engine& engine_;
    const Model& model_;
    const RunOptions& options_;
    Timetable timetable_;
    std::vector<Box> slabs_;
    std::unique_ptr<ResultFile> file_;
    std::deque<Parcel> parcels_; ///< the one that was used longest ago comes first
    std::deque<Dock> docks_;     ///< likewise
    std::deque<std::shared_future<void>> jobs_;
    bool broken_ = false; ///< only the I/O thread uses this
    std::vector<Budget> budget_;
    std::vector<double> peak_; ///< the largest value of each species so far; negative once it needs no watching
    std::optional<double> last_record_;
    std::chrono::steady_clock::time_point last_flush_;
};

} // namespace sim
