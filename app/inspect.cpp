#include "commands.hpp"

#include <fmt/format.h>
#include <sim/files.hpp>

#include <algorithm>

namespace sim::app {
namespace {

/// A file's own text must not steer the terminal.
void print_line(std::string line) {
    std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, ' ');
    fmt::print("{}\n", line);
}

} // namespace

int inspect(const Arguments& arguments) {
    const std::vector<VariableReport> reports = sim::inspect(arguments.file);
    if (reports.empty()) fmt::print("{} has no variable but its coordinates\n", arguments.file);
    for (const VariableReport& report : reports) {
        if (&report != reports.data()) print_line("");
        print_line(report.meaning.empty() ? report.name : fmt::format("{}: {}", report.name, report.meaning));
        for (const std::string& axis : report.axes) print_line("  " + axis);
        if (!report.times.empty()) print_line("  time    " + report.times);
        if (!report.values.empty()) print_line("  values  " + report.values);
        for (const std::string& note : report.notes) print_line("  note    " + note);
    }
    return 0;
}

} // namespace sim::app
