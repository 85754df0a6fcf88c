#include "core/output/result_size.hpp"

#include "core/base/text.hpp"
#include "core/model/schedule.hpp"
#include "core/output/result_layout.hpp"

#include <fmt/format.h>

namespace sim {

double output_bytes(const Model& model, const graphics::Scene& scene) {
    const auto [records, probes, observations] = OutputSchedule(model);
    constexpr std::size_t bytes_of_an_observation = 100;
    const auto written = model.grids_in_a_record() + (model.records_volumes() ? 1 : 0);
    const std::size_t of_a_cell =
        written * model.value_bytes() * records.count() + model.output.statistics.size() * sizeof(double) +
        (has_equal_cells(model) || model.records_volumes() ? 0 : sizeof(double)) + (model.has_land() ? 1 : 0);
    constexpr double of_a_variable = 3000, of_a_file = 10'000; // HDF5's headers and indices
    const auto of_series = [&](std::size_t count, std::size_t length) {
        const std::size_t chunk = chunk_of_a_series(length), stored = (length + chunk - 1) / chunk * chunk;
        return static_cast<double>(count) * (of_a_variable + static_cast<double>(stored * sizeof(double)));
    };
    std::size_t arrows = keeps_the_flow(model, scene) ? model.grid.axes.size() * sizeof(float) * records.count() : 0;
    for (int axis = 0; axis < model.grid.dimensions(); ++axis) arrows *= scene.lattice[axis].size();
    const Box cells = model.grid.domain().whole();
    const double places =
        model.flow && model.grid.projection ? static_cast<double>(cells.with(2, 0, 1).count()) * sizeof(Pair) : 0;
    return static_cast<double>(cells.count()) * static_cast<double>(of_a_cell) + places +
           of_series(model.species.size() * (std::size(budget_terms) + model.packages.size()) + 1, records.count()) +
           of_series(sampled_paths(model).size(), probes.count()) + of_a_variable * static_cast<double>(written) +
           of_a_file +
           static_cast<double>(arrows + model.config_text.size() + bytes_of_an_observation * model.observations.size());
}

// While a checkpoint is written, the one before it still stands.
std::string lack_of_room(const Model& model, const graphics::Scene& scene) {
    const bool takes_checkpoints = model.output.checkpoint_every < infinity;
    const double state = static_cast<double>(model.grid.domain().whole().count()) *
                         static_cast<double>(model.species.size() * model.value_bytes() +
                                             model.output.statistics.size() * sizeof(double));
    const double needed = output_bytes(model, scene) + (takes_checkpoints ? 2 * state : 0);
    std::error_code unknown;
    const auto room = static_cast<double>(
        std::filesystem::space(std::filesystem::absolute(model.output.file).parent_path(), unknown).available);
    if (unknown || model.output.compression > 0 || needed <= room) return {};
    return fmt::format(
        "{} needs {}{}, and its disk has {} free\n    write fewer records or species, or name another place with --output",
        model.output.file.string(), bytes_text(needed), takes_checkpoints ? " with its checkpoints" : "",
        bytes_text(room));
}

} // namespace sim
