#include "core/model/field.hpp"

#include "core/base/io_library_lock.hpp"
#include "core/model/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sim {

using formula::Id;
using formula::Op;

Box Field::box_of_host(const Domain& domain) const {
    return {{0, 0, 0}, on_faces ? domain.cells.moved(*on_faces, 1) : domain.cells};
}

std::size_t Field::records_by(double time) const {
    const auto has_begun = [&](double start) { return has_come(start, time); };
    return static_cast<std::size_t>(std::ranges::partition_point(times, has_begun) - times.begin());
}

std::vector<double> Field::read(std::size_t stored, Dataset::Region part) const {
    for (std::size_t n = 0; n < data->axes.size(); ++n) {
        const int first = region[n].first + part[n].first;
        part[n].first = host ? first : data->axes[n].stored(first);
    }
    const IoLibraryLock lock;
    std::vector<double> values;
    with_file_of(*this, [&] { values = data->read(stored, part); });
    return values;
}

std::string Field::files_text() const {
    if (host) return "the host program's values";
    if (files.empty()) return "the given array";
    return files.size() == 1 ? files[0].string() : fmt::format("{} with {} more", files[0].string(), files.size() - 1);
}

void with_file_of(const Field& field, const std::function<void()>& work) {
    try {
        work();
    } catch (const DataError& error) {
        field.origin.fail(fmt::format("{}: cannot use {}: {}", field.origin.key,
                                      error.file.empty() ? field.files_text() : error.file.string(), error.what()),
                          error.hint);
    }
}

std::set<int> fields_in(const formula::Graph& graph, Id root) {
    std::set<int> numbers;
    if (!graph.depends(root, formula::on_interval)) return numbers;
    for (const Id id : graph.needed(
             {&root, 1}, [](const formula::Node& node) { return (node.dependence & formula::on_memory) == 0; }))
        if (graph[id].op == Op::record) numbers.insert(graph[id].index);
    return numbers;
}

} // namespace sim
