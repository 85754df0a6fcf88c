// Fields from files of polygons, which are drawn on the run's own cells.
#include "core/config/readers.hpp"
#include "core/io/gis.hpp"
#include "core/io/gis_data.hpp"

#include <algorithm>

namespace sim {

void open_polygons(const Entry& entry, Field& field) {
    for (const Entry& key : entry.members())
        if (std::ranges::count(Entry::Words{"file", "variable", "attribute", "crs", "units", "convert_to"},
                               key.name()) == 0)
            key.name_origin().reject("is not for a file of polygons");
    field.request = {.files = field.files,
                     .variable = entry["variable"].text_or(""),
                     .units = entry["units"].text_or(""),
                     .convert_to = entry["convert_to"].text_or(""),
                     .attribute = entry["attribute"].text_or(""),
                     .crs = entry["crs"].text_or("")};
    field.data = std::make_shared<PolygonData>();
    field.is_of_polygons = true;
    if (entry["units"]) with_file_of(field, [&] { settle_units(*field.data, field.request, ""); });
}

void fit_polygons(Field& field, const Grid& grid) {
    if (grid.dimensions() < 2 || grid.axis(1).direction != Direction::north)
        field.origin.reject("has polygons, which need a grid with both horizontal axes");
    with_file_of(field, [&] { dynamic_cast<PolygonData&>(*field.data).draw(field.request, grid); });
    for (const int axis : {0, 1}) {
        field.interpolation[axis] = weights_on_own_cells(grid.axis(axis), false);
        field.region[axis] = {0, grid.axis(axis).cells()};
    }
}

Formula inside_of_polygons(const Entry& region, Model& model) {
    const Entry file = region["file"];
    Field& field = model.fields.emplace_back(
        Field{.name = file.origin().key, .origin = file.origin(), .files = files_of(file, model)});
    if (!gis::has_shapes(field.files[0])) file.origin().reject("must name a GeoJSON file, a shapefile or a GeoPackage");
    open_polygons({}, field);
    field.request.variable = region["variable"].text_or("");
    field.request.crs = region["crs"].text_or("");
    field.uses = 1;
    field.is_internal = field.is_settled = true;
    return {value_in_time(static_cast<int>(model.fields.size()) - 1, 3, model), file.origin()};
}

} // namespace sim
