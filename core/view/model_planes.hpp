// The planes of a scene whose axes are not those of its grid: see core/grid/true_places.hpp.
#pragma once

#include "core/device/device.hpp"
#include "core/grid/true_places.hpp"
#include "core/view/layer_heights.hpp"

namespace sim {

/// Returns the position among the columns under each pixel of a pane, as far as that varies in the horizontal.
std::vector<ColumnPlace> columns_of(const graphics::Pane& pane, const graphics::Scene& scene);

/// Fills `values` with a plane that has a value for each pixel. `columns` is the result of `columns_of` on the device.
void sample_plane(Device& device, const graphics::Scene& scene, const graphics::Plane& plane, const Geometry& cells,
                  const TypedStore& subject, const LayerHeights& heights, const ColumnPlace* columns, float* values);

} // namespace sim
