#include "core/inverse/forward_path.hpp"

#include "core/inverse/adjoint_model.hpp"
#include "core/inverse/stopped.hpp"
#include "core/model/schedule.hpp"
#include "core/output/comparison.hpp"
#include "core/simulation/overview.hpp"
#include "core/tools/unwritten_run.hpp"

namespace sim {
namespace {

[[noreturn]] void fail_to_keep_the_depth() {
    throw RunError("error: cannot keep the depths of the forward run in a temporary file in TMPDIR: " +
                   std::generic_category().message(errno));
}

std::FILE* nameless_file() {
    std::string name = std::filesystem::temp_directory_path() / "sim-XXXXXX";
    std::FILE* file = fdopen(mkstemp(name.data()), "w+");
    if (file == nullptr) fail_to_keep_the_depth();
    std::filesystem::remove(name);
    return file;
}

/// Calls `visit(store, packed, bytes)` for each array of the depth, with room on the host for its values.
template <class Visit> void each_array_of_the_depth(const Workspace& workspace, Visit visit) {
    const Box box = workspace.subdomain.padded();
    const std::size_t bytes = static_cast<std::size_t>(box.count()) * sizeof(double);
    const Memory room = workspace.device.allocate_pinned(bytes);
    for (const int array : workspace.equations.water.arrays_to_save())
        visit(workspace.coefficients.array(array), Store{.array = packed_array(room.get(), box, sizeof(double))},
              std::span(static_cast<char*>(room.get()), bytes));
}

} // namespace

ForwardPath::ForwardPath(std::unique_ptr<Config> config, double until, const GoesOn& progress, Trip trip) {
    const std::unique_ptr<Engine> engine = engine_for(std::move(config), {});
    const Model& model = engine->model();
    Workspace& workspace = engine->workspace();
    TimeIntegrator& integrator = engine->integrator();
    if (const Field* field = workspace.forcing.unfed_field())
        field->origin.reject("has no values", "a backward run cannot feed it");
    warnings = overview_of(*engine, engine->config().scene).warnings;
    forcing_step = engine->controller().accuracy_limit().of_formulas;
    was_on_a_gpu = workspace.device.is_gpu();
    for (const Source& source : model.sources) first_release = std::min(first_release, source.start);

    if (trip == Trip::there_and_back && model.treatment.changes_volumes()) depths_.reset(nameless_file());

    const auto go_on = [&](double now) {
        if (progress && !progress((now - model.timing.start) / (until - model.timing.start))) throw Stopped();
        if (integrator.done() > 0) return true;
        legs.push_back({integrator.interval(), engine->controller().balancing().state(), workspace.active.boxes()});
        save_depth(workspace);
        return true;
    };
    ObservationSampler sampler(workspace);
    Modelled samples(model);
    for (OutputSchedule schedule(model);; integrator.advance_to(schedule.next(), go_on)) {
        samples.take(sampler.sample(engine->now()));
        schedule.skip(engine->now());
        if (has_come(until, engine->now())) break;
    }
    save_depth(workspace);
    modelled = std::move(samples.values);
    mixing_ = integrator.mixing().state.species;
}

// Sharing a release among cells adds 1/6 to its σ² in cells, and so does reading a probe between them.
double ForwardPath::share_of_the_grid(int species, double part) const {
    constexpr double of_the_cells = 1.0 / 3, imperceptible = 1e-6;
    const Widening& widening = mixing_[species].in_all;
    if (widening.total() <= imperceptible) return 0;
    const double blur = part * std::max(widening.numerical, 0.0) + of_the_cells;
    return blur / (blur + part * std::max(widening.physical, 0.0));
}

void ForwardPath::save_depth(const Workspace& workspace) {
    if (!depths_) return;
    each_array_of_the_depth(workspace, [&](const Store& store, const Store& packed, std::span<char> bytes) {
        workspace.subdomain.operations_on_doubles.copy(store, packed, workspace.subdomain.padded());
        workspace.device.fence()();
        if (std::fwrite(bytes.data(), bytes.size(), 1, depths_.get()) != 1) fail_to_keep_the_depth();
    });
}

void ForwardPath::restore_depth(std::size_t leg, const Workspace& workspace) const {
    if (!depths_) return;
    std::size_t number = leg * workspace.equations.water.arrays_to_save().size();
    each_array_of_the_depth(workspace, [&](const Store& store, const Store& packed, std::span<char> bytes) {
        if (std::fseek(depths_.get(), static_cast<long>(number++ * bytes.size()), SEEK_SET) != 0 ||
            std::fread(bytes.data(), bytes.size(), 1, depths_.get()) != 1)
            fail_to_keep_the_depth();
        workspace.subdomain.operations_on_doubles.copy(packed, store, workspace.subdomain.padded());
        workspace.device.fence()();
    });
}

void release_at(std::span<const Probe> places, const std::set<int>& species, Model& model) {
    constexpr std::size_t most_places = 16;
    make_homogeneous(model);
    const double start = model.timing.start;
    for (const Probe& place : places.first(std::min(places.size(), most_places)))
        for (const int s : species)
            model.sources.push_back({{.at = Location{place.at.point, place.at.origin}, .start = start, .end = start},
                                     s,
                                     Source::Kind::release,
                                     {model.graph.input(1), place.at.origin}});
}

} // namespace sim
