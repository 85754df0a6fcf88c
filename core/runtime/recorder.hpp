// Writes an engine's state to the output file when the schedules say so.
#pragma once

#include "core/io/result_file.hpp"
#include "core/runtime/engine.hpp"
#include "core/runtime/schedule.hpp"

#include <chrono>

namespace sim {

class Recorder {
public:
    /// Creates the file. Throws InputError, with nothing touched, where it may not or cannot.
    Recorder(Engine& engine, const Overview& overview, const RunOptions& options);

    /// When something is next written; infinite after the end.
    double next() const { return std::min(records_.next(), probes_.next()); }
    void write_what_is_due();
    /// Adds a record for the present, unless there is one, and closes the file. Returns the last budget.
    std::vector<Budget> finish();

private:
    void write_record(double time);
    void warn_if_negative(int species, const Totals& totals);

    Engine& engine_;
    const Model& model_;
    const RunOptions& options_;
    Schedule records_, probes_;
    std::vector<Box> slabs_;
    std::unique_ptr<ResultFile> file_;
    std::vector<char> values_;
    std::vector<Budget> budget_;
    std::vector<double> peak_; ///< the largest value of each species so far; negative once it needs no watching
    std::optional<double> last_record_;
    std::chrono::steady_clock::time_point last_flush_;
};

} // namespace sim
