#include "core/ensemble/member.hpp"

#include "core/ensemble/wave.hpp"

#include <fmt/format.h>

namespace sim {

MemberRun::MemberRun(std::size_t of_member, std::unique_ptr<Engine> with)
    : member(of_member), engine(std::move(with)), diagnostics_(*engine), negatives_(*engine),
      modelled_(engine->model()) {
    const Model& model = engine->model();
    if (model.grids_in_a_record() > 0 || !model.output.statistics.empty())
        room_ = engine->workspace().device.allocate_pinned(
            static_cast<std::size_t>(slabs_of(model.grid.domain().box())[0].count()) * sizeof(double));
    probe_paths_ = sampled_paths(model);
    membership_ = join_the_launches(*engine);
}

void MemberRun::write_grid(const SweepFile& file, const std::string& name, std::size_t number, const Packer& pack) {
    const Box whole = engine->model().grid.domain().box();
    for (const Box& slab : slabs_of(whole)) {
        pack(slab, room_.get());
        engine->workspace().device.fence()();
        file.write(name, number * whole.count() + whole.rank(slab.begin), room_.get(), slab.count());
    }
}

void MemberRun::write_cells(const SweepFile& file) {
    const Box whole = engine->model().grid.domain().box();

    for (const Box& slab : slabs_of(whole)) {
        const auto [fluid, breadths] = diagnostics_.cells(slab);
        const std::size_t count = slab.count(), at = member * whole.count() + whole.rank(slab.begin);
        if (!fluid.empty()) file.write("mask", at, fluid.data(), count);
        if (!engine->model().records_volumes())
            file.write("cell_volume", at, cell_volumes(engine->model().grid, slab, breadths).data(), count);
    }
}

void MemberRun::write_modelled(const SweepFile& file) {
    const Model& model = engine->model();
    for (const std::span<const Observation> part : by_species(model.observations)) {
        const std::span<const double> values = modelled_.of(part, model);
        const Residuals residuals(part, values);
        const std::string group = group_of(part, model);
        file.write(group + "/modelled", member * values.size(), values.data(), values.size());
        file.write(group + "/bias", member, &residuals.bias, 1);
        file.write(group + "/rmse", member, &residuals.rmse, 1);
    }
}

void MemberRun::write_what_is_due(const SweepFile& file, OutputSchedule& schedule) {
    const Model& model = engine->model();
    if (schedule.probes.take(engine->now())) {
        const std::size_t number = member * schedule.probes.count() + schedule.probes.taken() - 1;
        const std::vector<double> values = diagnostics_.samples();
        for (std::size_t n = 0; n < values.size(); ++n) file.write(probe_paths_[n], number, &values[n], 1);
    }
    if (schedule.observations.take(engine->now())) modelled_.take(diagnostics_.observed());
    if (!schedule.records.take(engine->now())) return;
    const std::size_t number = member * schedule.records.count() + schedule.records.taken() - 1;
    const std::vector<Budget> budgets =
        negatives_.look(*engine, [&](const std::string& text) { warnings[text.substr(0, text.find('('))] = text; });
    for (std::size_t s = 0; s < budgets.size(); ++s) {
        const std::vector<std::string> paths = budget_paths(model.species[s], model);
        const std::vector<double> values = values_of(budgets[s]);
        for (std::size_t n = 0; n < paths.size(); ++n)
            if (file.has(paths[n])) file.write(paths[n], number, &values[n], 1); // an earlier format has fewer
    }
    diagnostics_.each_field([&](const std::string& name, const Packer& pack) { write_grid(file, name, number, pack); });
}

bool MemberRun::run(const SweepFile& file, const std::atomic<bool>& stops) {
    const Model& model = engine->model();
    const BatchedLauncher::Membership membership = std::move(membership_);
    engine->workspace().device.enter();
    const auto go_on = [&](double now) {
        share = (now - model.timing.start) / (model.timing.end - model.timing.start);
        return !stops;
    };
    OutputSchedule schedule(model);
    for (write_what_is_due(file, schedule); schedule.next() != infinity; write_what_is_due(file, schedule))
        if (!engine->integrator().advance_to(schedule.next(), go_on)) return false;
    write_modelled(file);
    for (std::size_t n = 0; n < model.output.statistics.size(); ++n)
        write_grid(file, model.output.statistics[n].name, member, [&](const Box& slab, void* values) {
            engine->workspace().statistics.pack(n, engine->now(), slab, values);
        });
    for (const Budget& budget : engine->budget().budgets())
        warn_of_lost_mass(model, {&budget, 1}, [&](const std::string& text) { warnings[budget.species] = text; });
    for (const Mixing& mixing : engine->integrator().mixing().verdicts())
        if (!mixing.why_the_grid_sets_the_peak.empty())
            warnings["the peak of " + mixing.species] =
                fmt::format("note: the grid, not the physics, sets the final peak of {}: {}", mixing.species,
                            mixing.why_the_grid_sets_the_peak);
    return true;
}

} // namespace sim
