// The readers of the config's tables. `read_config` calls them in this order.
#pragma once

#include "core/config/values.hpp"
#include "core/parallel/communicator.hpp"

namespace sim {

/// Opens the files of [flow], if the config has that.
void open_flow(const Entry& root, Model& model);
/// Opens the data files.
void open_fields(const Entry& fields, const Entry& like, const Options& options, Model& model);
/// The grid's axes without their cells, which formulas may give. It also settles their projection.
std::vector<Axis> grid_directions(const Entry& grid, Model& model);
/// Defines the species of the table, but for those whose names are `taken` by a mechanism.
void define_species(const Entry& table, const std::set<std::string>& taken, unsigned axes, Model& model,
                    Values& values);
void define_fields(const Entry& fields, const std::vector<Axis>& directions, Model& model, Values& values);
/// Returns whether `like` has land in this rank's share of the grid.
bool read_grid(const Entry& grid, const std::vector<Axis>& directions, const Communicator& communicator, Model& model,
               Values& values);
/// Finds the periodic axes.
void read_periodicity(const Entry& boundary, Model& model);
void read_medium(const Entry& grid, Model& model, Values& values);
/// Makes the volumes and the transports of [flow] those of the model.
void take_the_flow(const Entry& table, Model& model, Values& values);

void read_isotherm(const Entry& of_a_species, Species& species, Model& model, Values& values);
void read_species(const Entry& table, Model& model, Values& values);
void read_boundaries(const Entry& shared, const Entry& own, Species& species, Model& model, Values& values);
void read_advection(const Entry& advection, Model& model, Values& values);
void read_diffusion(const Entry& diffusion, Model& model, Values& values);
/// `made` has what a mechanism makes of each species, per volume of fluid.
void read_reactions(const Entry& reaction, const Entry& reactions, std::vector<formula::Symbol> made, Model& model,
                    Values& values);
void read_sources(const Entry& sources, Model& model, Values& values);
/// Adds the flow model's sources and sinks of water to the wells.
void read_packages(const Entry& table, Model& model, Values& values);
void read_probes(const Entry& probes, Model& model, Values& values);
void read_regions(const Entry& regions, Model& model, Values& values);
void read_observations(const Entry& entry, Model& model, Values& values);
bool can_name_a_probe(const std::string& name);
/// Returns a name as the result will have it.
std::string read_name_of_a_group(const Entry& name);
void read_output(const Entry& entry, Model& model, Values& values);
/// Adds the heights of the layers, and the density of the air.
void add_output_of_the_flow(Model& model);
void read_statistics(const Entry& output, Model& model, Values& values);
/// Keeps the maximum of the species `s`, unless it is kept already.
void keep_the_maximum(Model& model, int s);
/// Ties the fields to the grid and the clock.
void fit_fields(const Entry& root, const Options& options, Model& model, Values& values);

/// Returns a species' table, with the keys of [species."*"] that it lacks.
Entry species_entry(const Entry& table, const std::string& name);
/// Returns a species with the units, the label and the molar mass that its table gives it.
Species described_by(const Entry& entry, Species species);
void add_species(const Species& species, const Origin& origin, unsigned axes, Model& model, Values& values);

void open_polygons(const Entry& entry, Field& field);
void fit_polygons(Field& field, const Grid& grid);
/// Adds a field, and returns its formula, which is 1 inside the polygons of a file.
Formula inside_of_polygons(const Entry& region, Model& model);

/// Returns a request with the keys that say how a CSV file spells its times and numbers.
Dataset::Request spelling_of_a_table(const Entry& entry);
/// Returns the files that a path, a pattern or a list of those names.
std::vector<std::filesystem::path> files_of(const Entry& entry, const Model& model);
/// Returns the formula of a field's value between its records. It varies along `axes`.
formula::Id value_in_time(int field, unsigned axes, Model& model);
/// Returns what a source of water brings of each species. `given` may name some, and the others have their background.
std::vector<Formula> concentrations_brought(const Entry& given, const Model& model, Values& values);

void open_host_field(const Entry& entry, Field& field);
void fit_host_field(const Entry& entry, Field& field, const Grid& grid, const Options& options);
/// Its number. Throws InputError.
std::size_t host_field_named(std::string_view name, const Model& model);

/// The chosen module of a table. The keys of the others are checked too.
Method read_method(const Entry& table, ModuleKind kind, Model& model, Values& values);
/// A list with an entry for each axis or, where `shared` or the grid has one axis, a single entry for all.
std::vector<Entry> per_axis(const Entry& entry, bool shared, const Model& model);
/// Its number. Fails at `origin` where there is none.
int species_named(const std::string& name, const Origin& origin, const Model& model);
inline int species_named(const Entry& entry, const Model& model) {
    return species_named(entry.text(), entry.origin(), model);
}

/// Moves the terms that depend on the species in other cells to `Species::nonlinear`, once all formulas are read.
void separate_nonlinear_terms(Model& model);
/// Whether a field is the component along an axis of currents whose divergence makes dissolved species sink.
bool is_a_surface_current_along(int axis, const Field& field, const Model& model);
/// Once the flow, the species, the boundaries, the wells and the fields are read.
void choose_treatment(Model& model);
/// Where a `background` is an earlier result whose records are too far apart to carry a pulse in.
void refuse_sparse_parents(const Model& model);

} // namespace sim
