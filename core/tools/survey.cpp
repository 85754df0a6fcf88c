#include "core/tools/survey.hpp"

#include "core/base/text.hpp"
#include "core/io/coordinates.hpp"
#include "core/io/csv_dataset.hpp"
#include "core/io/csv_layout.hpp"
#include "core/io/gis.hpp"
#include "core/io/gis_data.hpp"

#include <fmt/format.h>
#include <sim/error.hpp>

#include <algorithm>
#include <cmath>
#include <set>

namespace sim {
namespace {

using netcdf::Variable;

void open_somehow(Surveyed& variable) {
    for (Dataset::Request& request = variable.request; !variable.data;) {
        try {
            variable.data = open_dataset(request);
        } catch (const DataError& error) {
            const bool is_new = std::ranges::count(variable.faults, error.remedy, &DataError::remedy) == 0;
            variable.faults.push_back(error);
            if (error.remedy.empty() || !is_new) return;
            if (error.remedy == "units") request.units = std::string("1");
            if (error.remedy == "axis_units") request.axis_units = std::string("m");
            if (error.remedy == "crs") request.reads_projection = false;
            if (error.remedy == "time_zone") request.time_zone = std::string("UTC");
            if (error.remedy == "time_units") request.time_units = std::string("s");
            if (constexpr std::string_view select = "select."; error.remedy.starts_with(select))
                request.select[error.remedy.substr(select.size())] = {error.selection};
        }
    }
}

std::vector<Surveyed> variables_of(const std::filesystem::path& path, bool at_the_surface) {
    const netcdf::File file = netcdf::File::open(path);
    std::set<std::string> bounds;
    for (const Variable& variable : Variable::all(file.id())) bounds.insert(variable.text("bounds"));
    std::vector<Surveyed> found;
    for (const Variable& variable : Variable::all(file.id())) {
        const std::vector<netcdf::Dimension> dimensions = variable.dimensions();
        const bool is_coordinate =
            dimensions.size() == 1 &&
            (dimensions[0].name == variable.name() ||
             netcdf::coordinate_of(file.id(), dimensions[0]).value_or(Variable{}).id == variable.id);
        if (dimensions.empty() || is_coordinate || bounds.contains(variable.name()) || !netcdf::is_numeric(variable))
            continue;
        const std::string long_name = variable.text("long_name");
        Surveyed& own = found.emplace_back(Surveyed{variable.name(),
                                                    long_name.empty() ? variable.text("standard_name") : long_name,
                                                    variable.text("units"),
                                                    {.files = {path}, .variable = variable.name()}});
        for (const netcdf::Dimension& dimension : dimensions)
            if (const std::optional<netcdf::Coordinate> coordinate =
                    at_the_surface && dimension.size > 1 && dimensions.size() > 2
                        ? netcdf::coordinate_along(variable, dimension)
                        : std::nullopt;
                coordinate && netcdf::is_vertical(*coordinate))
                own.request.select[dimension.name] = {netcdf::surface_of(*coordinate)};
    }
    return found;
}

std::vector<Surveyed> columns_of(const std::filesystem::path& path) {
    const csv::Table table = csv::read_table(csv_text(path));
    std::vector<Surveyed> found;
    for (const csv::Column& column : std::span(table.columns).subspan(1))
        found.push_back({column.name, "", column.units, {.files = {path}, .variable = column.heading}});
    return found;
}

std::vector<Surveyed> bands_in(const std::filesystem::path& path) {
    std::vector<Surveyed> found;
    for (const std::string& band : bands_of(path)) {
        const std::shared_ptr<const LabelledData> data = labelled_raster(path, band);
        const auto& texts = data->variables.back().texts;
        found.push_back({band,
                         "",
                         texts.contains("units") ? texts.at("units") : "",
                         {.files = {path}, .variable = data->variable, .given = data}});
    }
    return found;
}

} // namespace

std::vector<Surveyed> survey(const std::filesystem::path& file, bool at_the_surface) {
    const auto fail = [&](std::string_view cause, std::string_view hint) {
        return InputError(with_hint(fmt::format("error: cannot use {}: {}", file.string(), cause), hint));
    };
    if (std::error_code ignored; !std::filesystem::is_regular_file(file, ignored))
        throw fail("there is no such file", "");
    try {
        if (gis::has_shapes(file))
            throw fail("it holds shapes, which have values only on a grid",
                       "name it as the `file` of a field or a region");
        std::vector<Surveyed> found = is_csv(file)             ? columns_of(file)
                                      : gis::is_a_raster(file) ? bands_in(file)
                                                               : variables_of(file, at_the_surface);
        std::ranges::for_each(found, open_somehow);
        return found;
    } catch (const DataError& error) {
        throw fail(error.what(), error.hint);
    } catch (const netcdf::Error& error) {
        throw fail(error.what(), "");
    }
}

Scan::Scan(Dataset& data) {
    constexpr std::size_t most_values = std::size_t{1} << 27U;
    const Dataset::Region whole = data.whole();
    gaps.resize(static_cast<std::size_t>(Index{whole[0].count} * whole[1].count * whole[2].count));
    records = std::clamp<std::size_t>(most_values / gaps.size(), 1, data.records());
    for (std::size_t n = 0; n < records; ++n)
        for (std::size_t point = 0; const double value : data.read(n * data.records() / records, whole)) {
            least = std::fmin(least, value);
            most = std::fmax(most, value);
            gaps[point++] += std::isnan(value) ? 1 : 0;
        }
}

} // namespace sim
