// The file of a backward run. It has the grid and the coordinates of a result, and its records may be written in any
// order. It replaces the output only once it is whole.
#pragma once

#include "core/io/netcdf.hpp"
#include "core/io/output_lock.hpp"
#include "core/output/diagnostics.hpp"
#include "core/output/result_layout.hpp"

namespace sim {

/// Its functions throw RunError.
class MapFile {
public:
    /// Claims the model's output. Throws InputError.
    MapFile(const Model& model, bool overwrite);
    ~MapFile();
    MapFile(const MapFile&) = delete;
    MapFile& operator=(const MapFile&) = delete;

    /// Throws InputError if a name is taken.
    void lay_out(Engine& engine, std::span<const double> times, std::span<const MapVariable> variables);
    /// Writes the doubles of a store on the engine's device, times a factor. Returns the largest of them.
    double write(const std::string& name, std::optional<std::size_t> record, const Store& values, double factor);
    /// Writes a map from a value for each cell.
    void write(const std::string& name, std::span<const double> values);
    /// Writes the heights and the volumes that the cells have at the engine's time, if a record has any.
    void write_cells_of(std::size_t record);
    /// Gives pictures a source to mark.
    void mark(const Point& source);
    /// The mask and the volumes that no record has are those at the engine's time.
    void finish();

private:
    template <class Work> void on_the_disk(Work work);
    void put(const std::string& name, std::optional<std::size_t> record, const Box& box, const double* values);
    double write(const std::string& name, std::optional<std::size_t> record, const Packer& pack, double factor);

    std::filesystem::path target_;
    std::unique_ptr<OutputLock> lock_;
    std::unique_ptr<Diagnostics> diagnostics_;
    std::unique_ptr<netcdf::File> file_;
    std::vector<Box> slabs_;
    Memory buffer_; ///< for a slab
};

} // namespace sim
