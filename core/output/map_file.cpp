#include "core/output/map_file.hpp"

#include "core/base/io_library_lock.hpp"
#include "core/output/resume.hpp"

#include <fmt/format.h>
#include <netcdf.h>

namespace sim {

MapFile::MapFile(const Model& model, bool overwrite) {
    std::error_code ignored;
    if (!overwrite && std::filesystem::exists(model.output.file, ignored))
        throw InputError(fmt::format(
            "error: the output {} exists already\n    replace it with --overwrite, or name another with --output",
            model.output.file.string()));
    target_ = checked_target(model, Communicator(), overwrite);
    try {
        lock_ = std::make_unique<OutputLock>(target_);
    } catch (const DiskError& error) {
        throw InputError(
            fmt::format("error: the output {} cannot be written: {}", model.output.file.string(), error.what()));
    }
}

MapFile::~MapFile() {
    const IoLibraryLock lock;
    file_.reset();
}

template <class Work> void MapFile::on_the_disk(Work work) {
    const IoLibraryLock lock;
    try {
        work();
    } catch (const std::runtime_error& error) {
        throw RunError(fmt::format("error: cannot write {}: {}", target_.string(), error.what()));
    }
}

void MapFile::lay_out(Engine& engine, std::span<const double> times, std::span<const MapVariable> variables) {
    const Model& model = engine.model();
    std::set<std::string> names{"time", "mask", "cell_volume", "cell_area", "probes"};
    for (const OutputFormula& formula : model.output.formulas) names.insert(formula.name);
    for (const MapVariable& each : variables)
        if (!names.insert(each.name).second)
            throw InputError(fmt::format(
                "error: the output would have two variables named {}\n    rename the species or the probe", each.name));
    diagnostics_ = std::make_unique<Diagnostics>(engine);
    slabs_ = slabs_of(model.grid.domain().whole());
    buffer_ = engine.workspace().device.allocate_pinned(static_cast<std::size_t>(slabs_[0].count()) * sizeof(double));
    on_the_disk([&] {
        const std::filesystem::path draft = lock_->new_draft();
        lay_out_maps(draft, model, diagnostics_->scene(), times, variables);
        file_ = std::make_unique<netcdf::File>(netcdf::File::open_to_write(draft));
    });
}

void MapFile::put(const std::string& name, std::optional<std::size_t> record, const Box& box, const double* values) {
    std::vector<std::size_t> start, count;
    if (record) {
        start.push_back(*record);
        count.push_back(1);
    }
    append_box(diagnostics_->engine.model().grid, box, start, count);
    on_the_disk([&] {
        int variable = -1;
        netcdf::check(nc_inq_varid(file_->id(), name.c_str(), &variable));
        netcdf::check(nc_put_vara_double(file_->id(), variable, start.data(), count.data(), values));
    });
}

double MapFile::write(const std::string& name, std::optional<std::size_t> record, const Packer& pack, double factor) {
    double largest = 0;
    for (const Box& slab : slabs_) {
        const std::span values(static_cast<double*>(buffer_.get()), static_cast<std::size_t>(slab.count()));
        pack(slab, values.data());
        diagnostics_->engine.workspace().device.fence()();
        for (double& value : values) largest = std::max(largest, value *= factor);
        put(name, record, slab, values.data());
    }
    return largest;
}

double MapFile::write(const std::string& name, std::optional<std::size_t> record, const Store& values, double factor) {
    const Operations& operations = diagnostics_->engine.workspace().subdomain.operations_on_doubles;
    const auto pack = [&](const Box& slab, void* to) {
        operations.copy(values, {.array = packed_array(to, slab, sizeof(double))}, slab);
    };
    return write(name, record, pack, factor);
}

void MapFile::write(const std::string& name, std::span<const double> values) {
    put(name, std::nullopt, diagnostics_->engine.model().grid.domain().whole(), values.data());
}

void MapFile::write_cells_of(std::size_t record) {
    diagnostics_->each_field([&](const std::string& name, const Packer& pack) { write(name, record, pack, 1); });
}

void MapFile::mark(const Point& source) {
    const std::size_t count = diagnostics_->engine.model().grid.axes.size();
    on_the_disk([&] {
        netcdf::check(nc_put_att_double(file_->id(), NC_GLOBAL, "source_points", NC_DOUBLE, count, source.data()));
    });
}

void MapFile::finish() {
    const Model& model = diagnostics_->engine.model();
    for (const Box& slab : slabs_) {
        const auto [fluid, breadths] = diagnostics_->cells(slab);
        if (!fluid.empty()) put("mask", {}, slab, std::vector<double>(fluid.begin(), fluid.end()).data());
        if (!has_equal_cells(model) && !model.records_volumes())
            put("cell_volume", {}, slab, cell_volumes(model.grid, slab, breadths).data());
    }
    on_the_disk([&] {
        file_->close();
        std::filesystem::remove(checkpoint_path(target_)); // of a result that it replaces
        lock_->publish_draft();
    });
}

} // namespace sim
