// Adds records to a result that `lay_out_result` has created. Readers see them after the next commit.
#pragma once

#include "core/base/stopwatch.hpp"
#include "core/io/hdf5.hpp"
#include "core/output/comparison.hpp"
#include "core/output/result_layout.hpp"

namespace sim {

/// Its functions throw DiskError.
class ResultFile {
public:
    ResultFile(std::unique_ptr<TransactionalFile> disk, const Model& model);

    const TransactionalFile& disk() const { return *disk_; }

    /// Writes the mask and the volumes of a run of whole rows or layers. Either span may be empty.
    void write_cells(const Box& box, std::span<const unsigned char> fluid, std::span<const double> breadths);
    /// Writes a box of a species or a formula for the next record, from packed values in the run's precision.
    void write_field(const std::string& name, const Box& box, const void* values);
    /// Replaces a box of a statistic with packed doubles.
    void write_statistic(const std::string& name, const Box& box, const void* values, double until);
    void write_arrows(std::span<const float> values);
    void end_record(double time, std::span<const Budget> budgets);
    /// `values` are in the order of `sampled_paths`.
    void add_samples(double time, std::span<const double> values);
    void add_modelled(const ObservationSampler::Samples& samples);
    std::vector<Misfit> misfits() { return modelled_.misfits(model_); }
    void replace_config() { file_.replace_attribute("config", model_.config_text); }

    void replace_changes(const std::string& log) { file_.replace_attribute("changes", log); }

    /// Whether no record is half written.
    bool is_whole() const { return !in_a_record_; }
    /// Commits what has been written, and returns whether it did. With `may_wait`, it may put the commit off: to give a
    /// reader some seconds to finish before the file changes, or to keep commits to a tenth of the run's time.
    bool commit(bool may_wait = false);

private:
    /// A time series with its unwritten values. There may be very many, so each is open only while it is written.
    struct Series {
        std::string path;
        std::vector<double> waiting;
    };

    void write_modelled();
    std::size_t next_record() const { return records_; }
    void write_bulk(hdf5::Variable& variable, std::span<const std::size_t> start, std::span<const std::size_t> count,
                    const void* values, TransactionalFile::Content content);
    void write_box(const std::string& name, const Box& box, const void* values, std::optional<std::size_t> record,
                   TransactionalFile::Content content);

    const Model& model_;
    std::unique_ptr<TransactionalFile> disk_;
    hdf5::File file_;
    std::map<std::string, hdf5::Variable> grids_;
    std::vector<bool> has_series_; ///< for each of the `budget_paths`, since a file of an earlier format has fewer
    std::vector<Series> by_record_, sampled_; ///< the time comes first in the one, and the times last in the other
    std::optional<hdf5::Variable> arrows_;
    std::size_t records_;
    Modelled modelled_;
    bool has_new_modelled_ = false;
    bool in_a_record_ = false;
    Stopwatch since_commit_;
    double seconds_of_commit_ = 0;
    std::optional<Stopwatch> since_put_off_;
};

} // namespace sim
