// Fields with `host = true`, whose values a host program feeds on the run's own grid.
#include "core/base/text.hpp"
#include "core/config/readers.hpp"
#include "core/device/host_array.hpp"

#include <fmt/format.h>
#include <sim/error.hpp>

#include <algorithm>

namespace sim {
namespace {

/// The values that the run starts with.
struct FirstValues : Dataset {
    std::vector<double> values;

    std::vector<double> read(std::size_t /*record*/, const Region& /*region*/) override { return values; }
};

std::vector<double> copied(const Field& field, ConstView view, const Box& box) {
    const HostArray<const void> array(view, box, field.name);
    std::vector<double> values(static_cast<std::size_t>(box.count()));
    std::vector<float> floats(array.doubles() ? 0 : values.size());
    array.copy_out(box, array.doubles() ? static_cast<void*>(values.data()) : floats.data());
    std::ranges::copy(floats, values.begin());
    for (double& value : values) value = std::isfinite(value) ? field.conversion(value) : std::nan("");
    return values;
}

} // namespace

void open_host_field(const Entry& entry, Field& field) {
    for (const Entry& member : entry.members())
        if (std::ranges::count(Entry::Words{"host", "faces", "units", "convert_to"}, member.name()) == 0)
            member.name_origin().reject("is for a field from a file, and this one is the host's");
    field.data = std::make_unique<FirstValues>();
    field.host = true;
    field.request = {
        .variable = field.name, .units = entry["units"].text_or(""), .convert_to = entry["convert_to"].text_or("")};
    if (entry["units"] || entry["convert_to"])
        with_file_of(field, [&] { field.conversion = settle_units(*field.data, field.request, ""); });
}

void fit_host_field(const Entry& entry, Field& field, const Grid& grid, const Options& options) {
    std::vector<std::string> names;
    for (const Axis& axis : grid.axes) names.push_back(axis.name());
    if (entry["faces"])
        field.on_faces = entry["faces"].choice(std::vector<std::string_view>(names.begin(), names.end()));
    const Box box = field.box_of_host(grid.domain());
    for (int axis = 0; axis < grid.dimensions(); ++axis) {
        field.interpolation[axis] = weights_on_own_cells(grid.axis(axis), field.on_faces == axis);
        field.region[axis] = {0, box.size(axis)};
    }
    const auto first = options.fields.find(field.name);
    field.has_first_values = first != options.fields.end();
    if (!field.has_first_values && (field.is_initial || field.is_settled))
        field.origin.reject("is read when the run is set up, so the host program must give it first values",
                            "they go into the options' `fields`");
    dynamic_cast<FirstValues&>(*field.data).values = field.has_first_values
                                                         ? copied(field, first->second, box)
                                                         : std::vector<double>(static_cast<std::size_t>(box.count()));
}

std::size_t host_field_named(std::string_view name, const Model& model) {
    std::vector<std::string> names;
    for (const Field& field : model.fields) {
        if (field.host && field.name == name) return static_cast<std::size_t>(&field - model.fields.data());
        if (field.host) names.push_back(field.name);
    }
    throw InputError(with_hint(fmt::format("error: the config has no field '{}' with host = true", name),
                               names.empty() ? "" : suggest_or_list(name, names)));
}

} // namespace sim
