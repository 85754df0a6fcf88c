// The output: one HDF5 file that is also NetCDF-4 with CF metadata. docs/output.md describes it.
#pragma once

#include "core/config/model.hpp"
#include "core/io/netcdf.hpp"

#include <sim/simulation.hpp>

namespace sim {

/// Throws netcdf::Error.
class ResultFile {
public:
    static constexpr int format_version = 1;

    ResultFile(const std::filesystem::path& path, const Model& model);

    /// Writes the mask and the volumes of a run of whole rows or layers. `fluid` covers the grid and `breadths` the
    /// box;
    /// either may be empty.
    void write_cells(const Box& box, std::span<const unsigned char> fluid, std::span<const double> breadths);
    /// Writes a box of a species for the next record, from packed values in the run's precision.
    void write_species(int species, const Box& box, const void* values);
    /// Completes the record. Its time goes in last.
    void end_record(double time, std::span<const Budget> budgets);
    /// `values` are by probe, then by species.
    void add_probe_values(double time, std::span<const double> values);
    void flush();
    void close() { file_.close(); }

private:
    netcdf::Variable define_time(int group, int& dimension) const;
    std::vector<int> define_axes();
    void define_species(int time, const std::vector<int>& axes);
    void define_budget(int time);
    void define_probes();
    void write_box(const netcdf::Variable& variable, const Box& box, const void* values, bool in_time) const;

    const Model& model_;
    netcdf::File file_;
    netcdf::Variable time_, probe_time_, mask_, volume_;
    std::vector<netcdf::Variable> species_, budget_, probes_;
    bool equal_cells_;
    std::vector<double> volumes_;
    std::size_t records_ = 0, probe_records_ = 0;
};

} // namespace sim
