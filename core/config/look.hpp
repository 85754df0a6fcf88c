// What there is to show of a run, and the table [graphics].
#pragma once

#include "core/config/document.hpp"
#include "core/model/model.hpp"

#include <sim/module/scene.hpp>

namespace sim {

/// Returns where each point source and well starts, on the axes of the grid.
std::vector<Point> source_points(const Model& model);
std::vector<graphics::Axis> axes_to_show(const Grid& grid);
/// Without its look and its lattice.
graphics::Scene scene_of(const Model& model);

/// It needs no more than the scene, and so serves a result too. Throws InputError.
void read_look(const Entry& table, graphics::Scene& scene);
/// `projection` is that of the scene's axes, if they are those of a map. A path starts from `folder`.
void read_coastline(const Entry& file, const std::filesystem::path& folder, const Projection* projection,
                    graphics::Scene& scene);
/// The keys that give a look again.
std::vector<Setting> settings_of(const graphics::Look& look, const graphics::Scene& scene);

/// Adds an observation to the scene, if its place is one of the probes.
void add_measured(const Observation& observation, const std::string& place, graphics::Scene& scene);

} // namespace sim
