#include "core/io/grid_mapping.hpp"

#include "core/io/dataset.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <netcdf.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>

namespace sim::netcdf {
namespace {

/// CF's name for a projection and for its longitude, scale and standard parallel, beside PROJ's (CF, appendix F).
struct Mapping {
    std::string_view name, proj;
    const char *longitude, *scale;
    std::string_view parallel;
};

constexpr const char *origin = "longitude_of_projection_origin", *meridian = "longitude_of_central_meridian",
                     *at_origin = "scale_factor_at_projection_origin";
constexpr Mapping mappings[] = {
    {"stereographic", "stere", origin, at_origin, "lat_ts"},
    {"polar_stereographic", "stere", "straight_vertical_longitude_from_pole", at_origin, "lat_ts"},
    {"lambert_conformal_conic", "lcc", meridian, at_origin, "lat_1"},
    {"albers_conical_equal_area", "aea", meridian, at_origin, "lat_1"},
    {"transverse_mercator", "tmerc", meridian, "scale_factor_at_central_meridian", "lat_ts"},
    {"mercator", "merc", origin, at_origin, "lat_ts"},
    {"lambert_azimuthal_equal_area", "laea", origin, at_origin, "lat_ts"},
    {"lambert_cylindrical_equal_area", "cea", meridian, at_origin, "lat_ts"},
    {"azimuthal_equidistant", "aeqd", origin, at_origin, "lat_ts"},
    {"orthographic", "ortho", origin, at_origin, "lat_ts"},
    {"sinusoidal", "sinu", origin, at_origin, "lat_ts"},
};

std::optional<Variable> mapping_of(const Variable& data) {
    const std::string named = data.text("grid_mapping"); // perhaps as "crs: x y"
    if (!named.empty()) return Variable::find(data.group, named.substr(0, named.find_first_of(": ")));
    std::vector<Variable> all = Variable::all(data.group);
    std::erase_if(all, [](const Variable& each) {
        return each.text("grid_mapping_name").empty() && each.text("crs_wkt").empty();
    });
    return all.size() == 1 ? std::optional(all[0]) : std::nullopt;
}

/// Returns an empty text for a projection that the table lacks.
std::string from_attributes(const Variable& mapping, double metres_in_a_unit) {
    std::string text;
    const auto add = [&](std::string_view parameter, const char* attribute, double scale = 1, std::size_t index = 0) {
        const std::vector<double> values = mapping.numbers(attribute);
        if (index < values.size()) text += fmt::format(" +{}={}", parameter, scale * values[index]);
        return index < values.size();
    };
    const std::string name = mapping.text("grid_mapping_name");
    if (name == "latitude_longitude") return "+proj=longlat";
    if (const std::vector<double> pole = mapping.numbers("grid_north_pole_longitude");
        name == "rotated_latitude_longitude" && !pole.empty()) {
        text = fmt::format("+proj=ob_tran +o_proj=longlat +lon_0={}", pole[0] + 180);
        add("o_lat_p", "grid_north_pole_latitude");
        add("o_lon_p", "north_pole_grid_longitude");
    } else if (const auto* known = std::ranges::find(mappings, name, &Mapping::name); known != std::end(mappings)) {
        text = fmt::format("+proj={}", known->proj);
        if (!add("lon_0", known->longitude) && !add("lon_0", origin) && !add("lon_0", meridian)) return {};
        const std::vector<double> parallels = mapping.numbers("standard_parallel");
        const bool is_polar = name == "polar_stereographic", is_a_cone = known->parallel == "lat_1";
        if (!add("lat_0", "latitude_of_projection_origin") && (is_polar || is_a_cone)) { // a lone parallel tells it
            if (parallels.size() != 1) return {};
            text += fmt::format(" +lat_0={}", is_polar ? std::copysign(90, parallels[0]) : parallels[0]);
        }
        if (!add(known->parallel, "standard_parallel") || is_a_cone) add("k_0", known->scale);
        if (is_a_cone && !add("lat_2", "standard_parallel", 1, 1)) add("lat_2", "standard_parallel");
        add("x_0", "false_easting", metres_in_a_unit);
        add("y_0", "false_northing", metres_in_a_unit);
    } else {
        return {};
    }
    const std::vector<double> radius = mapping.numbers("earth_radius"),
                              flattening = mapping.numbers("inverse_flattening");
    if (!radius.empty())
        add("R", "earth_radius", radius[0] < 1e4 ? 1000 : 1); // THREDDS has written kilometres
    else if (!add("a", "semi_major_axis"))
        text += " +ellps=WGS84";
    else if (!add("b", "semi_minor_axis") &&
             (flattening.empty() || flattening[0] == 0 || !add("rf", "inverse_flattening")))
        add("b", "semi_major_axis");
    if (const std::vector<double> shift = mapping.numbers("towgs84"); !shift.empty())
        text += fmt::format(" +towgs84={}", fmt::join(shift, ","));
    return text;
}

std::map<std::string, std::string, std::less<>> parameters_of(const std::string& proj_string) {
    std::map<std::string, std::string, std::less<>> parameters;
    std::istringstream words(proj_string);
    for (std::string word; words >> word;) {
        const std::size_t equals = std::min(word.find('='), word.size());
        parameters[word.substr(1, equals - 1)] = word.substr(std::min(equals + 1, word.size()));
    }
    if (parameters["proj"] == "utm")
        parameters = {{"proj", "tmerc"}, {"lon_0", std::to_string(6 * std::stoi(parameters["zone"]) - 183)},
                      {"lat_0", "0"},    {"k", "0.9996"},
                      {"x_0", "500000"}, {"y_0", parameters.contains("south") ? "10000000" : "0"}};
    return parameters;
}

/// PROJ knows a datum by its name in WKT, and a coordinate system by its name alone.
std::string datum_from_attributes(const Variable& mapping) {
    std::string name = mapping.text("horizontal_datum_name");
    std::erase(name, '"');
    const std::vector<double> shift = mapping.numbers("towgs84"), radius = mapping.numbers("semi_major_axis"),
                              flattening = mapping.numbers("inverse_flattening");
    if (std::string code = name.empty() || !shift.empty() ? "" : Projection::code_of_datum(name); !code.empty())
        return code;
    if ((name.empty() && shift.empty()) || radius.empty() || flattening.empty())
        return mapping.text("geographic_crs_name");
    return fmt::format(
        R"(GEOGCS["unknown",DATUM["{}",SPHEROID["unknown",{},{}]{}],PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433]])",
        name, radius[0], flattening[0], shift.empty() ? "" : fmt::format(",TOWGS84[{}]", fmt::join(shift, ",")));
}

std::vector<std::string> definitions_in(const Variable& mapping) {
    std::vector<std::string> definitions;
    for (const char* attribute :
         {"crs_wkt", "spatial_ref", "proj4", "proj4_string", "proj4text", "proj4_params", "epsg_code"})
        if (!mapping.text(attribute).empty()) definitions.push_back(mapping.text(attribute));
    return definitions;
}

} // namespace

std::string crs_of(const Variable& data) {
    const std::optional<Variable> mapping = mapping_of(data);
    if (!mapping) return {};
    const std::vector<std::string> definitions = definitions_in(*mapping);
    return definitions.empty() ? datum_from_attributes(*mapping) : definitions[0];
}

std::shared_ptr<const Projection> projection_of(const Variable& data, double metres_in_a_unit) {
    const std::string hint = R"(name it, as in crs = "EPSG:32633", or take x and y as they are with crs = "none")";
    const std::optional<Variable> mapping = mapping_of(data);
    if (!mapping && !data.text("grid_mapping").empty())
        throw DataError(
            fmt::format("it lacks the grid_mapping '{}' that '{}' names", data.text("grid_mapping"), data.name()), hint,
            "crs");
    if (!mapping) return nullptr;
    std::vector<std::string> definitions = definitions_in(*mapping);
    definitions.push_back(from_attributes(*mapping, metres_in_a_unit));
    for (const std::string& definition : definitions) {
        try {
            if (!definition.empty())
                return Projection::defined_by(
                    definition, &definition == &definitions.back() ? datum_from_attributes(*mapping) : "");
        } catch (const std::invalid_argument&) {
            continue; // a file often says it in several ways
        }
    }
    throw DataError(
        fmt::format("its grid_mapping '{}' ({}) cannot be read", mapping->name(), mapping->text("grid_mapping_name")),
        hint, "crs");
}

void describe_projection(const Variable& mapping, const Projection& projection) {
    const auto set = [&](const char* attribute, const std::vector<double>& values) {
        if (!values.empty())
            check(nc_put_att_double(mapping.group, mapping.id, attribute, NC_DOUBLE, values.size(), values.data()));
    };
    auto parameters = parameters_of(projection.proj_string());
    const auto values = [&](std::initializer_list<std::string_view> names) {
        std::vector<double> found;
        for (const std::string_view name : names)
            if (const auto at = parameters.find(name); at != parameters.end()) found.push_back(std::stod(at->second));
        return found;
    };
    mapping.set("crs_wkt", projection.wkt());
    const auto* known = std::ranges::find(mappings, parameters["proj"], &Mapping::proj);
    if (known == std::end(mappings)) return;
    if (const std::vector<double> latitude = values({"lat_0"});
        known->proj == "stere" && !latitude.empty() && std::abs(latitude[0]) == 90)
        ++known;
    mapping.set("grid_mapping_name", known->name);
    set(known->longitude, values({"lon_0"}));
    set("latitude_of_projection_origin", values({"lat_0"}));
    set("standard_parallel", values({"lat_ts", "lat_1", "lat_2"}));
    set(known->scale, values({"k", "k_0"}));
    set("false_easting", values({"x_0"}));
    set("false_northing", values({"y_0"}));
    set("semi_major_axis", {projection.semi_major_axis()});
    set("semi_minor_axis", {projection.semi_minor_axis()});
}

} // namespace sim::netcdf
