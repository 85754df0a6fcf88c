#include "core/flow_models/model_files.hpp"

#include <fmt/format.h>
#include <netcdf.h>

#include <ranges>

namespace sim {
namespace {

/// Returns nothing for a file of another format. A damaged NetCDF file is an error.
std::optional<netcdf::File> open_if_netcdf(const std::filesystem::path& path) {
    int id = -1;
    const int status = nc_open(path.c_str(), NC_NOWRITE, &id);
    if (status == NC_NOERR) nc_close(id);
    if (status == NC_ENOTNC && path.extension() != ".nc") return std::nullopt;
    try {
        return netcdf::File::open(path);
    } catch (const netcdf::Error& error) {
        DataError failure(error.what(), "");
        failure.file = path;
        throw failure; // NOLINT(misc-throw-by-value-catch-by-reference)
    }
}

} // namespace

Cell ModelVariable::shape() const {
    const Dataset::Region whole = data_->whole();
    return {whole[0].count, whole[1].count, whole[2].count};
}

Block ModelVariable::read(std::size_t record, const Box& box, Cell first) const {
    Dataset::Region region;
    Box held{};
    for (int axis = 0; axis < 3; ++axis) {
        const int last = shape()[axis] - 1, from = std::clamp(box.begin[axis] + first[axis], 0, last),
                  to = std::clamp(box.end[axis] - 1 + first[axis], 0, last);
        region[axis] = {from, to - from + 1};
        held = held.with(axis, from - first[axis], to + 1 - first[axis]);
    }
    return {held, data_->read(data_->records() > 1 ? record : 0, region)};
}

bool ModelFiles::Keys::operator==(const Keys& other) const {
    const auto parts = [](const Keys& keys) {
        return std::tuple(keys.time_units, keys.velocity_units, keys.projection ? keys.projection->wkt() : "",
                          keys.resolution);
    };
    return parts(*this) == parts(other);
}

ModelFiles::ModelFiles(std::vector<std::filesystem::path> all, Keys given)
    : paths(std::move(all)), keys(std::move(given)) {
    std::map<std::vector<std::string>, std::size_t> known;
    for (const std::filesystem::path& path : paths) {
        std::optional<netcdf::File> file = open_if_netcdf(path);
        if (!file) continue;
        std::vector<std::string> variables;
        for (const netcdf::Variable& variable : netcdf::Variable::all(file->id())) variables.push_back(variable.name());
        std::ranges::sort(variables);
        const auto [entry, is_new] = known.try_emplace(variables, kinds_.size());
        if (is_new) {
            kinds_.push_back({std::move(*file)});
            for (const std::string& variable : variables) kinds_of_[variable].push_back(entry->second);
        }
        kinds_[entry->second].paths.push_back(path);
    }
}

std::string ModelFiles::first_of(std::initializer_list<std::string_view> variables) const {
    const auto* found = std::ranges::find_if(variables, [&](auto name) { return kinds_of_.contains(name); });
    return found == variables.end() ? "" : std::string(*found);
}

std::vector<std::string> ModelFiles::names() const {
    const auto all = std::views::keys(kinds_of_);
    return {all.begin(), all.end()};
}

void ModelFiles::require(const std::string& variable, std::string_view meaning) const {
    if (!has(variable))
        throw DataError(fmt::format("it lacks '{}'{}{}", variable, meaning.empty() ? "" : ", ", meaning),
                        "if another file of the model has that, list both in flow.file");
}

std::vector<std::filesystem::path> ModelFiles::holding(const std::string& variable) const {
    require(variable, "");
    std::vector<std::filesystem::path> found;
    for (const std::size_t kind : kinds_of_.at(variable))
        std::ranges::copy(kinds_[kind].paths, std::back_inserter(found));
    return found;
}

netcdf::Variable ModelFiles::header(const std::string& variable) const {
    require(variable, "");
    return netcdf::Variable::find(kinds_[kinds_of_.at(variable)[0]].first.id(), variable).value_or(netcdf::Variable{});
}

std::string ModelFiles::text(const char* attribute) const {
    for (const Kind& kind : kinds_)
        if (std::string found = netcdf::Variable{kind.first.id(), netcdf::of_the_group}.text(attribute); !found.empty())
            return found;
    return "";
}

std::vector<double> ModelFiles::numbers(const char* attribute) const {
    for (const Kind& kind : kinds_)
        if (auto found = netcdf::Variable{kind.first.id(), netcdf::of_the_group}.numbers(attribute); !found.empty())
            return found;
    return {};
}

ModelVariable ModelFiles::open(const std::string& variable, std::string_view meaning) const {
    require(variable, meaning);
    Dataset::Request request{
        .files = {holding(variable)[0]}, .variable = variable, .time_units = keys.time_units, .by_index = true};
    std::shared_ptr<Dataset> first = open_dataset(request);
    request.files = holding(variable);
    const bool has_times = first->only_time || !first->times.empty();
    return ModelVariable(has_times && request.files.size() > 1 ? open_dataset(request) : std::move(first));
}

Block ModelFiles::constant(const std::string& variable, std::string_view meaning) const {
    require(variable, meaning);
    return ModelVariable(
               open_dataset(
                   {.files = {holding(variable)[0]}, .variable = variable, .by_index = true, .reads_times = false}))
        .read_all();
}

} // namespace sim
