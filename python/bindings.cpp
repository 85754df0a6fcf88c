// The module sim._core. No call of the library holds the GIL, since the library's threads may need it to read a field.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>
#include <sim/catalogue.hpp>
#include <sim/converge.hpp>
#include <sim/files.hpp>
#include <sim/fit.hpp>
#include <sim/footprint.hpp>
#include <sim/locate.hpp>
#include <sim/sweep.hpp>

#include <chrono>
#include <numeric>

namespace py = pybind11;

namespace sim {
namespace {

using WithoutGil = py::call_guard<py::gil_scoped_release>;

/// The address, whether it holds doubles, the shape in the grid's order, and the pitches of the rows and the layers.
using ArrayTuple = std::tuple<std::uintptr_t, bool, std::array<std::size_t, 3>, std::size_t, std::size_t>;

template <class AnyView> AnyView view_of(const ArrayTuple& array) {
    const auto& [address, doubles, shape, row_pitch, layer_pitch] = array;
    AnyView view;
    view.data = reinterpret_cast<void*>(address); // NOLINT(performance-no-int-to-ptr): Python has it as a number
    view.doubles = doubles;
    view.shape = {shape[0], shape[1], shape[2]};
    view.row_pitch = row_pitch;
    view.layer_pitch = layer_pitch;
    return view;
}

/// Shows the progress and looks for Ctrl-C, ten times a second. An exception stops the work, and is raised after it.
class Watch {
public:
    explicit Watch(py::object show = py::none()) : show_(std::move(show)) {}

    bool goes_on(double share) {
        const auto now = std::chrono::steady_clock::now();
        if (raised_ || now - last_ < std::chrono::milliseconds(100)) return !raised_;
        last_ = now;
        const py::gil_scoped_acquire gil;
        try {
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
            if (!show_.is_none()) show_(share);
        } catch (const py::error_already_set&) {
            raised_ = std::current_exception();
        }
        return !raised_;
    }

    template <class Work> auto during(Work work) {
        auto result = [&] {
            const py::gil_scoped_release released;
            return work();
        }();
        raise();
        return result;
    }

    void raise() const {
        if (raised_) std::rethrow_exception(raised_);
    }

private:
    py::object show_;
    std::exception_ptr raised_;
    std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

void add_data(Options& options, const std::string& name, std::vector<LabelledVariable> variables,
              const std::string& variable, py::object reader) {
    const std::shared_ptr<py::object> kept(new py::object(std::move(reader)), [](const py::object* object) {
        const py::gil_scoped_acquire gil;
        delete object;
    });
    const auto read = [kept](const std::string& which, const LabelledData::Counts& start,
                             const LabelledData::Counts& count, double* values) {
        const py::gil_scoped_acquire gil;
        const std::size_t bytes = std::accumulate(count.begin(), count.end(), sizeof(double), std::multiplies());
        try {
            (*kept)(which, start, count, py::memoryview::from_memory(values, static_cast<py::ssize_t>(bytes)));
        } catch (const py::error_already_set& error) {
            if (error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
            throw std::runtime_error(py::repr(error.value()));
        }
    };
    options.data[name] = std::make_shared<LabelledData>(LabelledData{std::move(variables), variable, read});
}

void bind_options(py::module_& module) {
    py::class_<LabelledVariable>(module, "LabelledVariable")
        .def(py::init<std::string, decltype(LabelledVariable::dimensions), decltype(LabelledVariable::texts),
                      decltype(LabelledVariable::numbers), std::vector<double>, bool>());
    py::class_<Setting>(module, "Setting")
        .def(py::init<std::string, std::string>())
        .def_readonly("key", &Setting::key)
        .def_readonly("value", &Setting::value)
        .def_readonly("is_text", &Setting::is_text);
    py::class_<Options>(module, "Options", py::dynamic_attr())
        .def(py::init<>())
        .def_readwrite("config", &Options::config)
        .def_readwrite("text", &Options::text)
        .def_readwrite("settings", &Options::settings)
        .def_readwrite("resume", &Options::resume)
        .def("add_data", &add_data)
        .def("add_array", [](Options& options, const std::string& name, const ArrayTuple& array) {
            options.fields[name] = view_of<ConstView>(array);
        });
}

py::dict dict_of(const Budget& budget) {
    using namespace py::literals;
    py::dict terms("initial"_a = budget.initial, "mass"_a = budget.mass, "inflow"_a = budget.inflow,
                   "outflow"_a = budget.outflow, "sources"_a = budget.sources, "reaction"_a = budget.reaction,
                   "divergence"_a = budget.divergence, "upwelling"_a = budget.upwelling, "sinking"_a = budget.sinking,
                   "residual"_a = budget.residual());
    for (const auto& [name, mass] : budget.packages) terms[py::str("sources_" + name)] = mass;
    return terms;
}

struct DeleteWithoutGil {
    void operator()(const Simulation* simulation) const {
        const py::gil_scoped_release released;
        delete simulation;
    }
};

/// Returns the warnings.
std::vector<std::string> run(Simulation& simulation, bool overwrite, const py::object& show) {
    Watch watch(show);
    std::vector<std::string> warnings;
    const Summary summary = watch.during([&] {
        return simulation.run({overwrite, [&](double share) { return watch.goes_on(share); },
                               [&](const std::string& text) { warnings.push_back(text); }});
    });
    for (const Mixing& each : summary.mixing)
        if (!each.why_the_grid_sets_the_peak.empty())
            warnings.push_back("the grid, not the physics, sets the final peak of " + each.species + ": " +
                               each.why_the_grid_sets_the_peak);
    return warnings;
}

void bind_simulation(py::module_& module) {
    py::class_<Overview>(module, "Overview")
        .def_readonly("device", &Overview::device)
        .def_readonly("output", &Overview::output)
        .def_readonly("warnings", &Overview::warnings)
        .def_readonly("lack_of_room", &Overview::lack_of_room)
        .def_readonly("is_done", &Overview::is_done);
    const auto counts = [](Shape shape) { return std::array{shape.x, shape.y, shape.z}; };
    py::class_<Simulation, std::unique_ptr<Simulation, DeleteWithoutGil>>(module, "Simulation")
        .def(py::init([](const Options& options) {
            const py::gil_scoped_release released;
            return new Simulation(options);
        }))
        .def("overview", &Simulation::overview)
        .def("run", &run)
        .def("species", &Simulation::species, WithoutGil())
        .def("host_fields", &Simulation::host_fields, WithoutGil())
        .def("units", &Simulation::units, WithoutGil())
        .def("axes", &Simulation::axes, WithoutGil())
        .def(
            "shape",
            [=](const Simulation& own, const std::optional<std::string>& name) {
                return counts(name ? own.shape(*name) : own.shape());
            },
            WithoutGil())
        .def("edges", &Simulation::edges, WithoutGil())
        .def("time", &Simulation::time, WithoutGil())
        .def("start_time", &Simulation::start_time, WithoutGil())
        .def("end_time", &Simulation::end_time, WithoutGil())
        .def("advance_to",
             [](Simulation& own, double time) {
                 Watch watch;
                 watch.during([&] { return own.advance_to(time, [&] { return watch.goes_on(0); }); });
             })
        .def(
            "read",
            [](Simulation& own, const std::string& name, const ArrayTuple& array) {
                own.read(name, view_of<View>(array));
            },
            WithoutGil())
        .def(
            "write",
            [](Simulation& own, const std::string& name, const ArrayTuple& array) {
                own.write(name, view_of<ConstView>(array));
            },
            WithoutGil())
        .def(
            "feed",
            [](Simulation& own, const std::string& name, const ArrayTuple& array) {
                own.feed(name, view_of<ConstView>(array));
            },
            WithoutGil())
        .def("parameter", &Simulation::parameter, WithoutGil())
        .def("set_parameter", &Simulation::set_parameter, WithoutGil())
        .def("budget",
             [](Simulation& own, const std::string& name) {
                 return dict_of(Watch().during([&] { return own.budget(name); }));
             })
        .def(
            "open_output", [](Simulation& own, bool overwrite) { own.open_output(overwrite); }, WithoutGil())
        .def("close_output", &Simulation::close_output, WithoutGil());
}

/// Returns the output, the warnings and the members' failures.
auto run_sweep(const Options& options, const std::vector<std::pair<std::string, std::vector<std::string>>>& varied,
               const std::optional<std::filesystem::path>& table, bool overwrite, const py::object& show) {
    Watch watch(show);
    std::vector<std::string> warnings, failures;
    SweepOptions how{.table = table.value_or(""),
                     .overwrite = overwrite,
                     .progress = [&](double share) { return watch.goes_on(share); },
                     .warn = [&](const std::string& text) { warnings.push_back(text); }};
    for (const auto& [key, values] : varied) how.variations.push_back({key, values});
    const Sweep done = watch.during([&] { return sweep(options, how); });
    for (const Member& member : done.members)
        if (!member.failure.empty()) failures.push_back(describe(member.scenario) + "\n" + member.failure);
    return std::tuple(done.output, warnings, failures);
}

struct FileHold {
    std::shared_ptr<void> hold = hold_file_libraries();
};

py::list estimate_errors(const Options& options, double tolerance, const py::object& show) {
    using namespace py::literals;
    constexpr const char* kinds[] = {"peak", "mass", "probe"};
    Watch watch(show);
    const Convergence found = watch.during([&] {
        return converge(options, tolerance, [&](const ScaledGrid& /*grid*/, double share) {
            if (!watch.goes_on(share)) watch.raise();
        });
    });
    py::list errors;
    for (const GridError& each : found.errors)
        errors.append(py::dict("species"_a = each.species, "of"_a = kinds[static_cast<int>(each.of)],
                               "probe"_a = each.probe, "error"_a = each.error, "is_rough"_a = each.is_rough,
                               "cell_size"_a = each.cell_size));
    return errors;
}

Fit fit_parameters(const Options& options, const std::vector<std::string>& parameters, const py::object& show) {
    Watch watch(show);
    FitOptions how{.progress = [&](double share) { return watch.goes_on(share); }};
    std::ranges::transform(parameters, std::back_inserter(how.parameters), FreeParameter::parse);
    return watch.during([&] { return fit(options, how); });
}

void bind_fit(py::module_& module) {
    py::class_<Estimate>(module, "Estimate")
        .def_readonly("name", &Estimate::name)
        .def_readonly("units", &Estimate::units)
        .def_readonly("first", &Estimate::first)
        .def_readonly("value", &Estimate::value)
        .def_readonly("error", &Estimate::error);
    py::class_<Fit>(module, "Fit")
        .def_readonly("parameters", &Fit::parameters)
        .def_readonly("correlations", &Fit::correlations)
        .def_readonly("rmse", &Fit::rmse)
        .def_readonly("has_converged", &Fit::has_converged)
        .def_readonly("warnings", &Fit::warnings)
        .def_readonly("settings", &Fit::settings);
    module.def("fit", &fit_parameters);
}

template <class How, class Found>
Found go_backward(Found (*work)(const Options&, const How&), const Options& options, How how, const py::object& show) {
    Watch watch(show);
    how.progress = [&](double share) { return watch.goes_on(share); };
    return watch.during([&] { return work(options, how); });
}

void bind_backward_runs(py::module_& module) {
    using Names = std::vector<std::string>;
    using Path = std::filesystem::path;
    module.def("footprint", [](const Options& options, Names probes, Names species, Path output, bool overwrite,
                               const py::object& show) {
        const FootprintOptions how{std::move(probes), std::move(species), std::move(output), overwrite};
        return go_backward(&footprint, options, how, show).warnings;
    });
    py::enum_<Release>(module, "Release").value("steady", Release::steady).value("sudden", Release::sudden);
    py::class_<Ranged>(module, "Ranged")
        .def_readonly("name", &Ranged::name)
        .def_readonly("units", &Ranged::units)
        .def_readonly("best", &Ranged::best)
        .def_readonly("least", &Ranged::least)
        .def_readonly("most", &Ranged::most);
    py::class_<FoundSource>(module, "FoundSource")
        .def_readonly("explains", &FoundSource::explains)
        .def_readonly("species", &FoundSource::species)
        .def_readonly("release", &FoundSource::release)
        .def_readonly("place", &FoundSource::place)
        .def_readonly("start", &FoundSource::start)
        .def_readonly("size", &FoundSource::size)
        .def_readonly("misfit", &FoundSource::misfit)
        .def_readonly("warnings", &FoundSource::warnings);
    module.def("locate", [](const Options& options, std::string species, std::optional<Release> release,
                            bool keeps_sources, Path output, bool overwrite, const py::object& show) {
        return go_backward(&locate, options,
                           LocateOptions{std::move(species), release, keeps_sources, std::move(output), overwrite},
                           show);
    });
}

} // namespace
} // namespace sim

PYBIND11_MODULE(_core, module) { // NOLINT: pybind11's macro
    py::register_exception<sim::InputError>(module, "InputError", PyExc_ValueError);
    py::register_exception<sim::RunError>(module, "RunError", PyExc_RuntimeError);
    py::class_<sim::FileHold>(module, "FileHold").def(py::init([] {
        const py::gil_scoped_release released;
        return sim::FileHold{};
    }));
    sim::bind_options(module);
    sim::bind_simulation(module);
    sim::bind_fit(module);
    sim::bind_backward_runs(module);
    module.def("sweep", &sim::run_sweep).def("converge", &sim::estimate_errors).def("version", &sim::version);
}
