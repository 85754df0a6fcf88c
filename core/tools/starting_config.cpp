#include "core/base/text.hpp"
#include "core/device/code_cache.hpp"
#include "core/io/gis.hpp"
#include "core/tools/config_text.hpp"
#include "core/tools/flow_survey.hpp"
#include "core/tools/release_plan.hpp"
#include "core/tools/survey.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sim/error.hpp>
#include <sim/files.hpp>

#include <algorithm>
#include <cmath>

namespace sim {

/// The files of configs/.
std::span<const Header> embedded_examples();

namespace {

namespace fs = std::filesystem;

bool has_a_grid(const Surveyed& variable) {
    return variable.data && !variable.data->axes.empty() &&
           std::ranges::count_if(variable.data->axes, &Axis::in_degrees) != 1;
}

bool may_be_a_velocity(const Surveyed& variable) {
    const std::string words = lower_case(variable.name + " " + variable.meaning);
    return has_a_grid(variable) && variable.data->axes.size() == 2 &&
           variable.data->axes[1].direction == Direction::north &&
           (variable.data->units == "m s-1" || variable.request.units == "1") && words.find("err") == std::string::npos;
}

/// Two variables whose names differ as u and v do. Those with units come first, and then the shortest names.
std::vector<Surveyed*> current_among(std::vector<Surveyed>& variables) {
    std::vector<Surveyed*> best;
    const auto rank = [](const Surveyed& variable) {
        return std::pair(!variable.request.units.empty(), variable.name.size());
    };
    for (Surveyed& u : variables)
        for (const auto& [east, north] :
             {std::pair<std::string, std::string>{"u", "v"}, {"east", "north"}, {"zonal", "meridional"}, {"x", "y"}}) {
            const std::string name = lower_case(u.name);
            for (std::size_t at = 0; (at = name.find(east, at)) != std::string::npos; ++at) {
                const std::string partner = name.substr(0, at) + north + name.substr(at + east.size());
                const auto v =
                    std::ranges::find(variables, partner, [](const Surveyed& other) { return lower_case(other.name); });
                if (v != variables.end() && may_be_a_velocity(u) && may_be_a_velocity(*v) &&
                    (best.empty() || rank(u) < rank(*best[0])))
                    best = {&u, &*v};
            }
        }
    return best;
}

/// Writes a run on a current, or on any other field.
class Starter : ConfigText {
public:
    Starter(const fs::path& file, std::vector<Surveyed*> variables)
        : file_(fs::absolute(file).lexically_normal()), variables_(std::move(variables)), data_(*variables_[0]->data) {
        for (const Surveyed* variable : variables_) scans_.emplace_back(*variable->data);
    }

    std::string text() {
        add("# Made by `sim init` from {}. `sim keys` lists what else a config may hold.",
            quoted_text(file_.filename().string()));
        add("title = {}", quoted_text((is_current() ? "A release in the flow of " : "Mixing the field of ") +
                                      file_.filename().string()));
        for (std::size_t n = 0; n < variables_.size(); ++n) add_field(n);
        if (is_current())
            add_release();
        else
            add_mixing();
        return text_;
    }

private:
    static constexpr double polar = 70;

    bool is_current() const { return variables_.size() == 2; }
    std::string_view name(std::size_t n) const { return is_current() ? (n == 0 ? "u" : "v") : "given"; }
    bool is_staggered() const {
        return !std::ranges::equal(data_.axes, variables_.back()->data->axes, {}, &Axis::position, &Axis::position);
    }
    bool reaches_a_pole() const {
        if (!data_.axes[0].in_degrees) return false;
        const Axis& latitude = data_.axes[1];
        return std::max(-latitude.position.front(), latitude.position.back()) > 80 &&
               std::abs(latitude.centre(latitude.cells() / 2)) < polar;
    }

    void add_field(std::size_t n) {
        const Surveyed& variable = *variables_[n];
        const Dataset::Request& request = variable.request;
        add("\n[fields.{}]{}", name(n), variable.meaning.empty() ? "" : " # " + quoted_text(variable.meaning));
        add("file = {}\nvariable = {}", quoted_text(file_.string()), quoted_text(variable.name));
        if (!request.units.empty())
            add("units = \"{}\" # CHECK THIS: the file gives {}", is_current() ? "m/s" : "1",
                variable.stored_units.empty() ? "no units"
                                              : quoted_text(variable.stored_units) + ", which cannot be read");

        if (!request.axis_units.empty()) add("axis_units = \"1 m\" # CHECK THIS: its axes only count the cells");
        if (!request.reads_projection)
            add("crs = \"none\" # CHECK THIS: the file does not say which projection it has");
        if (is_current() && variable.data->projection && variable.data->component == Dataset::Component::unknown)
            add(R"(component = "{}" # CHECK THIS: write "{}" if the currents are relative to the Earth)",
                n == 0 ? "x" : "y", n == 0 ? "east" : "north");
        if (!request.time_units.empty()) add("time_units = \"s\" # CHECK THIS: those of the file cannot be read");
        for (const auto& selection : request.select)
            add("select.{} = {:g} # the nearest to this", quoted_text(selection.first), selection.second.value);
        const Scan& scan = scans_[n];
        if (is_staggered() || scan.records < variable.data->records() || scan.gaps != scans_[0].gaps ||
            scan.gaps_move())
            add("missing = 0 # for gaps that are not land");
        if (is_staggered()) add("beyond = \"nearest\"");
        if (n > 0 && variable.data->times != data_.times) add("outside = \"hold\" # its times are not those of u");
    }

    /// The cells of a C-grid have the points of v along the first axis, and those of u along the second.
    void add_staggered_axis(std::size_t n) {
        const Axis &centres = variables_[1 - n]->data->axes[n], &faces = variables_[n]->data->axes[n];
        std::vector<double> edges = centres.edges();
        for (int face = 0; face < faces.cells(); ++face)
            *std::ranges::min_element(edges, {}, [&](double edge) { return std::abs(edge - faces.centre(face)); }) =
                faces.centre(face);
        const Axis own = Axis::from_edges(centres.direction, centres.in_degrees, edges);
        if (own.uniform)
            add("{} = {{ range = [{}, {}], cells = {} }}", own.name(), edges.front(), edges.back(), own.cells());
        else
            add("{} = {{ edges = [{}] }}", own.name(), fmt::join(edges, ", "));
    }

    void add_grid(const ReleasePlan& plan) {
        if (is_staggered()) {
            add("\n[grid] # u and v lie on the faces of these cells. In finer ones the flow would not keep its volume");
            for (const std::size_t axis : {0, 1}) add_staggered_axis(axis);
            add("# These cells may be too large for the plume, whose peak is then too low. It needs currents on cells\n"
                "# {} times as fine, or the model's own output under [flow].",
                plan.needed);
            add("# For land, add a field at the centres: mask = \"that\"");
            return;
        }
        add_grid_like_the_field();
        add("{}{}", plan.crop(data_.axes), plan.advice(fmt::format("refine = {}", plan.needed)));
        add("refine = {} # cuts each point's cell along both axes", plan.refine);
    }

    void add_grid_like_the_field() {
        add("\n[grid]\nlike = \"{}\" # its points are the cells, and what it never has a value for is land", name(0));
    }

    void add_time(double duration) {
        add("\n[time]");
        if (!data_.times.empty())
            add("start = {} # the first record",
                data_.dated ? date_text(data_.times[0]) + "Z" : fmt::format("{}", data_.times[0]));
        add_duration(duration);
    }

    /// The point nearest the middle that has the fewest gaps.
    Cell release_point() const {
        const Axis &east = data_.axes[0], &north = data_.axes[1];
        const auto rank = [&](std::size_t point) {
            const auto x = static_cast<int>(point) % east.cells(), y = static_cast<int>(point) / east.cells();
            return std::tuple(reaches_a_pole() && std::abs(north.centre(y)) >= polar, scans_[0].gaps[point],
                              std::hypot(x - east.cells() / 2, y - north.cells() / 2), x, y);
        };
        auto best = rank(0);
        for (std::size_t point = 1; point < scans_[0].gaps.size(); ++point) best = std::min(best, rank(point));
        return {std::get<3>(best), std::get<4>(best), 0};
    }

    /// On a staggered grid, the points of each component stand for the cells with the same indices.
    Block speeds(std::size_t component, std::size_t record, const Box& wanted) const {
        Dataset& data = *variables_[component]->data;
        const Box box = wanted.within({{0, 0, 0}, {data.axes[0].cells(), data.axes[1].cells(), 1}});
        return {box, data.read(std::min(record, data.records() - 1),
                               {{{box.begin.x, box.size(0)}, {box.begin.y, box.size(1)}, {}}})};
    }

    using Frames = std::map<std::pair<int, int>, MapFrame>;

    /// Turns currents to the east and the north, as the run does. `frames` keeps those of the points that it has seen.
    std::array<Block, 2> along_the_axes(std::array<Block, 2> flow, Frames& frames) const {
        if (!data_.projection || data_.component != Dataset::Component::east) return flow;
        cpu::each_cell(flow[0].box.within(flow[1].box), [&](Cell at) {
            const auto [frame, is_new] = frames.try_emplace({at.x, at.y});
            if (is_new)
                frame->second = data_.projection->frame_at({data_.axes[0].centre(at.x), data_.axes[1].centre(at.y)});
            const Pair turned = frame->second.along_axes({flow[0](at), flow[1](at)});
            for (const std::size_t axis : {0, 1}) flow[axis][at] = turned[axis];
        });
        return flow;
    }

    Currents currents() const {
        const Axis &east = data_.axes[0], &north = data_.axes[1];
        const Cell at = release_point();
        Box cells{{0, 0, 0}, {east.cells(), north.cells(), 1}};
        if (reaches_a_pole()) // narrow cells near a pole would shorten the step
            cells = cells.with(1, north.cell_holding(-polar).value_or(0),
                               north.cell_holding(polar).value_or(north.cells()));
        const auto width = [&](int axis) {
            return data_.axes[axis].size(2 * at[axis] + 1) * data_.axes[axis].metres_in_a_unit(north.centre(at.y));
        };
        return {.cells = cells,
                .near_the_release = 1,
                .release = at,
                .widths = {width(0), width(1)},
                .times = data_.times,
                .longest = data_.times.empty() ? infinity : data_.times.back() - data_.times.front(),
                .can_be_refined = !is_staggered(),
                .read = [this, frames = Frames()](std::size_t record, const Box& box) mutable {
                    return along_the_axes({speeds(0, record, box), speeds(1, record, box)}, frames);
                }};
    }

    bool is_a_wind() const { return lower_case(variables_[0]->meaning).find("wind") != std::string::npos; }

    std::string_view layer() const {
        if (data_.layer == Dataset::Layer::average) return R"("average" # over the depth, as the file says)";
        if (data_.layer == Dataset::Layer::one_level) return R"("surface" # the flow at one level, as the file says)";
        return R"("surface" # CHECK THIS: write "average" if these currents are the mean over the depth)";
    }

    void add_thickness() {
        if (data_.layer == Dataset::Layer::average)
            add(R"(thickness = "10 m" # CHECK THIS: the depth of the water, best from a field)");
        else
            add(R"(thickness = "{} m" # CHECK THIS: the layer that the release is mixed over)", is_a_wind() ? 500 : 5);
    }

    void add_release() {
        const Currents flow = currents();
        const ReleasePlan plan(flow);
        add_grid(plan);
        add_thickness();
        add_time(plan.duration);
        add(R"(
[advection]
velocity = ["u", "v"]
layer = {}

[species.tracer] # dissolved
units = "{}"
diffusivity = "{:g} m2/s" # for the eddies that the file does not resolve
# rate = "-0.1 / day * tracer"

# For what floats, such as oil, take this species in its place. It gathers where the flow converges.
# [species.tracer]
# units = "kg/m2"
# diffusivity = "{:g} m2/s"

[[sources]]
species = "tracer"
at = [{:.8g}, {:.8g}]
amount = "1 t")",
            layer(), is_a_wind() ? "ug/m3" : "mg/m3", plan.diffusivity, plan.diffusivity,
            data_.axes[0].centre(flow.release.x), data_.axes[1].centre(flow.release.y));
        add_records(plan.duration);
    }

    void add_mixing() {
        constexpr double diffusivity = 1;
        add_grid_like_the_field();
        if (reaches_a_pole())
            add("crop = {{ lat = [-{0}, {0}] }} # narrow cells near a pole would shorten the step", polar);
        double metres = infinity;
        for (const Axis& axis : data_.axes)
            for (int cell = 0; cell < axis.cells(); ++cell)
                metres = std::min(metres, axis.size(2 * cell + 1) * axis.metres_in_a_unit(0));
        add_time(two_digits(5 * metres * metres / diffusivity));
        add("\n[species.c]\nunits = {}\ninitial = \"given\"\ndiffusivity = \"{} m2/s\"", quoted_text(data_.units),
            diffusivity);
    }

    fs::path file_;
    std::vector<Surveyed*> variables_;
    const Dataset& data_;
    std::vector<Scan> scans_;
};

std::string config_for(const fs::path& file) {
    const auto fail = [&](std::string_view cause, std::string_view hint) {
        return InputError(
            with_hint(fmt::format("error: cannot start a config from {}: {}", file.string(), cause), hint));
    };
    if (gis::is_a_raster(file) || gis::has_shapes(file))
        throw fail(
            "it has no flow, and does not say what it stands for",
            R"(start from `sim init`; for a bed, add fields.bed.file, grid.like = "bed" and grid.thickness = "-bed")");
    // A map of currents needs no reader of its own, and under [fields] it may be combined with others.
    if (const std::optional<SurveyedFlow> flow = survey_flow(file); flow && !flow->is_a_plain_map()) {
        try {
            if (flow->fault) throw DataError(*flow->fault);
            return config_for_a_flow(*flow);
        } catch (const DataError& error) {
            throw fail(error.what(), error.hint);
        }
    }
    if (fs::is_directory(file))
        throw fail("it holds no output of a flow model", fmt::format("sim reads {}", known_flow_models()));
    std::vector<Surveyed> variables = survey(file, true);
    std::vector<Surveyed*> chosen = current_among(variables);
    for (Surveyed& variable : variables)
        if (has_a_grid(variable) &&
            (chosen.empty() || (chosen.size() == 1 && variable.data->records() > chosen[0]->data->records())))
            chosen = {&variable};
    if (!chosen.empty() && chosen[0]->data->projection && chosen[0]->data->projection->has_a_rotated_pole())
        throw fail("its grid has a rotated pole",
                   "start from `sim init`, give the grid lon and lat, and add the file under [fields]");
    if (!chosen.empty()) {
        try {
            return Starter(file, chosen).text();
        } catch (const DataError& error) {
            throw fail(error.what(), error.hint);
        }
    }
    for (const Surveyed& variable : variables)
        if (!variable.data) throw fail(variable.faults.back().what(), variable.faults.back().hint);
    throw fail("it has no variable on a grid", "start from `sim init`, and add the file under [fields]");
}

} // namespace

std::string starting_config(const std::string& what) {
    std::error_code ignored;
    if (fs::is_regular_file(what, ignored)) return config_for(what);
    std::vector<std::string> names;
    for (const Header& example : embedded_examples()) {
        names.push_back(fs::path(example.name).stem().string());
        if (names.back() == (what.empty() ? "dye" : lower_case(what))) return std::string(example.text);
    }
    if (fs::is_directory(what, ignored)) return config_for(what);
    throw InputError(
        fmt::format("error: '{}' is neither a file nor an example\n    {}", what, suggest_or_list(what, names)));
}

} // namespace sim
