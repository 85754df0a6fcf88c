// Lays out the output: one HDF5 file that is also NetCDF-4 with CF metadata. docs/output.md describes it.
#pragma once

#include "core/model/model.hpp"

#include <sim/module/scene.hpp>
#include <sim/sweep.hpp>

namespace sim {

constexpr int result_format_version = 6;

struct BudgetTerm {
    const char *name, *meaning;
    double (*value)(const Budget&);
};

inline constexpr BudgetTerm budget_terms[] = {
    {"mass", "total in the fluid", [](const Budget& b) { return b.mass; }},
    {"inflow", "entered through the boundary since the start", [](const Budget& b) { return b.inflow; }},
    {"outflow", "left through the boundary since the start", [](const Budget& b) { return b.outflow; }},
    {"sources", "added by sources since the start", [](const Budget& b) { return b.sources; }},
    {"reaction", "made by reactions since the start", [](const Budget& b) { return b.reaction; }},
    {"divergence", "made by advection that does not keep mass since the start",
     [](const Budget& b) { return b.divergence; }},
    {"upwelling", "brought by water that welled up or seeped in since the start",
     [](const Budget& b) { return b.upwelling; }},
    {"sinking", "taken by water that sank or seeped out since the start", [](const Budget& b) { return b.sinking; }},
    {"residual", "change of mass that the other terms leave unexplained", [](const Budget& b) { return b.residual(); }},
};

/// Returns the paths of the series of a species' budget: its terms, and then a line for each source that has a name.
std::vector<std::string> budget_paths(const Species& species, const Model& model);
/// Returns the values of those series.
std::vector<double> values_of(const Budget& budget);
/// Returns the paths of the series of the probes and then of the regions, which are sampled at the same times.
std::vector<std::string> sampled_paths(const Model& model);

/// Returns the HDF5 chunk size for a series of this length.
std::size_t chunk_of_a_series(std::size_t length);

/// Whether all cells have the same volume. `cell_volume` is then stored only as a fill value.
bool has_equal_cells(const Model& model);

/// Appends a box to the `start` and `count` of a hyperslab. The file has the axes in the opposite order.
void append_box(const Grid& grid, const Box& box, std::vector<std::size_t>& start, std::vector<std::size_t>& count);

/// Creates a result with no records. They will be written in boxes like `slab`. Throws netcdf::Error.
void lay_out_result(const std::filesystem::path& path, const Model& model, const graphics::Scene& scene,
                    const Box& slab);

/// Returns the volume of each cell of a box. `breadths` has a value for each cell, or is empty.
std::vector<double> cell_volumes(const Grid& grid, const Box& box, std::span<const double> breadths);

/// A map over the members of a sweep: the mean of a variable, or the share of members in which it is above a threshold.
struct SweepMap {
    std::string name, source, long_name, units;
    bool by_record;
    std::optional<double> threshold;
};
std::vector<SweepMap> sweep_maps(const Model& model);

constexpr const char* status_name = "member_status";
/// The group that holds hashes of the data and of the plug-ins that each member ran with.
constexpr const char* fingerprint_group = "member.fingerprints";
constexpr const char* fingerprint_names[] = {"data", "plugins"};
/// Returns the date from which the times of a result count. A sweep that varies the start has none, since the records
/// of each member count from its own.
std::optional<double> shared_epoch(const Model& model, std::span<const Scenario> scenarios);
/// Returns a numbered line for each scenario.
std::string listing_of(std::span<const Scenario> scenarios);
/// Creates the file of a sweep at its full size, with each variable stored contiguously. Throws netcdf::Error.
void lay_out_sweep(const std::filesystem::path& path, const Model& model, const graphics::Scene& scene,
                   std::span<const Scenario> scenarios);

/// A variable on the grid in the file of a backward run.
struct MapVariable {
    std::string name, long_name, units;
    bool by_record = false;
    bool is_shown = true; ///< in a picture, by default
};
/// Creates such a file, whose records are at `times`. Throws netcdf::Error.
void lay_out_maps(const std::filesystem::path& path, const Model& model, const graphics::Scene& scene,
                  std::span<const double> times, std::span<const MapVariable> variables);

/// The date at t = 0, from the units of a result's time.
std::optional<double> epoch_of(const std::string& units);

/// Whether each record has the arrows of its picture.
bool keeps_the_flow(const Model& model, const graphics::Scene& scene);

} // namespace sim
