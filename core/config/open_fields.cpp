// The keys of [fields] that say which data a field has.
#include "core/config/flow_fields.hpp"
#include "core/config/maps.hpp"
#include "core/config/readers.hpp"
#include "core/io/datum.hpp"
#include "core/io/gis.hpp"
#include "core/io/gis_data.hpp"

#include <fmt/format.h>
#include <glob.h>

#include <algorithm>

namespace sim {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> files_matching(const Entry& entry, const fs::path& folder) {
    const fs::path path = folder / entry.text();
    if (std::error_code ignored; fs::is_regular_file(path, ignored)) return {path};

    std::string literal_folder;
    for (const char c : folder.string())
        literal_folder +=
            std::string_view("*?[\\").find(c) == std::string_view::npos ? std::string{c} : std::string{'\\', c};
    glob_t found{};
    const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): without ~
    glob((fs::path(literal_folder) / entry.text()).c_str(), 0, nullptr, &found);
    std::vector<fs::path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    std::erase_if(paths, [](const fs::path& each) { return !fs::is_regular_file(each); });
    if (paths.empty())
        entry.origin().reject(fmt::format("names no file: {}", path.string()), "paths are relative to the config");
    return paths;
}

std::string word_of(const Entry& entry, Entry::Words words) {
    return entry ? std::string(std::data(words)[entry.choice(words)]) : "";
}

Dataset::Request request_of(const Entry& entry, const std::vector<fs::path>& files,
                            const std::shared_ptr<const LabelledData>& given) {
    const bool is_table = is_csv(files[0]);
    for (const std::string_view key :
         {"select", "axis_units", "crs", "column", "along", "date_order", "decimal", "gap", "time_zone"})
        if (entry[key] && is_table == (key == "select" || key == "axis_units" || key == "crs"))
            entry[key].name_origin().reject(is_table
                                                ? "is for NetCDF files"
                                                : "is for CSV files, whose names end in .csv, .tsv, .txt, .rdb or .dat",
                                            key == "column" ? "name a `variable`" : "");
    const std::string along = word_of(entry["along"], {"time", "x", "y", "z", "lon", "lat", "depth"});
    const auto variable = [&] {
        if (given) return given->variable.empty() ? entry["variable"].text_or(entry.name()) : given->variable;
        return is_table ? entry.one_of({"column", "variable"}, false).text_or("") : entry.required("variable").text();
    };
    Dataset::Request request = spelling_of_a_table(entry);
    request.files = files;
    request.variable = variable();
    request.units = entry["units"].text_or("");
    request.convert_to = entry["convert_to"].text_or("");
    request.axis_units = entry["axis_units"].text_or("");
    request.along = along == "time" ? "" : along;
    request.reads_projection = !entry["crs"];
    if (const Entry component = entry["component"])
        request.component = static_cast<Dataset::Component>(1 + component.choice({"none", "east", "north", "x", "y"}));
    request.reads_bounds = !entry["bounds"] || entry["bounds"].truth();
    request.keeps_gaps = entry["missing"] && !entry["missing"].is_word("neighbours");
    request.given = given;
    for (const Entry& fixed : entry["select"].members()) {
        const std::optional<double> date = Values::date(fixed), value = date ? date : fixed.as_number();
        if (!value) fixed.origin().reject("must be a number in the file's own units, or a date");
        request.select[fixed.name()] = {*value, date.has_value()};
    }
    return request;
}

/// Whether a field is a variable in the files of [flow]: it names no file, or only some of those.
bool comes_with_the_flow(const Entry& entry, const Model& model) {
    if (!model.flow || entry["select"]) return false;
    const auto is_of_the_flow = [&](const fs::path& file) {
        return std::ranges::count(model.flow->files->paths, file.lexically_normal(), &fs::path::lexically_normal) > 0;
    };
    return !entry["file"] || std::ranges::all_of(files_of(entry["file"], model), is_of_the_flow);
}

void open_in_the_flow(const Entry& entry, Field& field, const Model& model) {
    for (const Entry& key : entry.members())
        if (std::ranges::count(std::array{"file", "variable", "units", "convert_to", "missing"}, key.name()) == 0)
            key.name_origin().reject("is not for a variable of the flow model",
                                     "its cells and times are those of [flow]");
    field.files = model.flow->files->paths;
    field.request = {.files = field.files,
                     .variable = entry["variable"].text_or(entry.name()),
                     .units = entry["units"].text_or(""),
                     .convert_to = entry["convert_to"].text_or("")};
    with_file_of(field, [&] { open_variable_of_the_flow(field, model); });
}

} // namespace

Dataset::Request spelling_of_a_table(const Entry& entry) {
    Dataset::Request request{.time_units = entry["time_units"].text_or(""),
                             .date_order = word_of(entry["date_order"], {"dmy", "mdy"}),
                             .decimal = word_of(entry["decimal"], {".", ","}),
                             .time_zone = entry["time_zone"].text_or("")};
    if (const Entry gap = entry["gap"]) {
        std::vector<double>& gaps = request.gaps.emplace();
        for (const Entry& item : gap.is_list() ? gap.items() : std::vector{gap}) {
            const std::optional<double> number = item.as_number();
            if (!number) item.origin().reject("must be a number, or a list of them");
            gaps.push_back(*number);
        }
    }
    return request;
}

std::vector<fs::path> files_of(const Entry& entry, const Model& model) {
    std::vector<fs::path> files;
    for (const Entry& item : entry.is_list() ? entry.items() : std::vector{entry})
        std::ranges::copy(files_matching(item, model.config_file.parent_path()), std::back_inserter(files));
    if (files.empty()) entry.origin().reject("names no file");
    if (std::ranges::any_of(files, is_csv) != std::ranges::all_of(files, is_csv))
        entry.origin().reject("mixes CSV and NetCDF files");
    return files;
}

void open_fields(const Entry& fields, const Entry& like, const Options& options, Model& model) {
    for (const Entry& entry : fields.members()) {
        entry.check_keys("fields.NAME");
        Field& field = model.fields.emplace_back(Field{.name = entry.name(), .origin = entry.origin()});
        const auto found = options.data.find(field.name);
        std::shared_ptr<const LabelledData> given = found != options.data.end() ? found->second : nullptr;
        if (entry["host"] && entry["host"].truth()) {
            if (given)
                entry["host"].origin().reject(
                    "needs a plain array on the run's own cells, and not one with coordinates");
            open_host_field(entry, field);
            continue;
        }
        if (entry["faces"]) entry["faces"].name_origin().reject("needs host = true");
        if (!given && comes_with_the_flow(entry, model)) {
            open_in_the_flow(entry, field, model);
            continue;
        }
        if (!given) field.files = files_of(entry.required("file"), model);
        if (!given && gis::needs_converting(field.files[0]))
            entry["file"].origin().reject("has a format that sim does not read",
                                          "save it as a GeoTIFF or a GeoPackage, with QGIS, gdal_translate or ogr2ogr");
        if (!given && gis::has_shapes(field.files[0])) {
            open_polygons(entry, field);
            continue;
        }
        if (entry["attribute"]) entry["attribute"].name_origin().reject("is for a file of polygons");
        if (!given && gis::is_a_raster(field.files[0])) {
            if (field.files.size() > 1)
                entry["file"].origin().reject("must name one GeoTIFF", "join tiles with gdalwarp");
            const Entry band = entry["variable"];
            const std::string name =
                band && !band.is_text() ? std::to_string(band.integer(1, 65535)) : band.text_or("");
            with_file_of(field, [&] { given = labelled_raster(field.files[0], name); });
        }
        field.request = request_of(entry, field.files.empty() ? std::vector<fs::path>(1) : field.files, given);
        field.request.must_cover_the_grid =
            like.text_or("") != field.name && (!entry["beyond"] || entry["beyond"].is_word("error"));
        with_file_of(field, [&] { field.data = open_dataset(field.request); });
        if (entry["crs"] && field.data->has_a_map()) field.data->projection = read_crs(entry["crs"]);
        if (entry["crs"] && field.data->has_a_map() && field.data->axes[0].in_degrees)
            with_file_of(field, [&] { move_to_wgs84(*field.data, entry["crs"].text()); });
        if (const auto& own = field.data->projection;
            own && own->has_a_rotated_pole() != field.data->axes[0].in_degrees)
            field.origin.reject(fmt::format("has the axes {} and {}, which do not suit its projection",
                                            field.data->axes[0].name(), field.data->axes[1].name()));
        const Entry in_time = entry["time_interpolation"];
        field.stepwise = in_time ? in_time.choice({"linear", "previous"}) == 1
                                 : !field.data->ends.empty() || field.data->is_categorical;
        for (const std::string& warning : field.data->warnings)
            model.warnings.push_back(field.origin.describe("warning", field.origin.key + " " + warning));
    }
}

} // namespace sim
