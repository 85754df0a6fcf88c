#include "core/sweep/member.hpp"

#include "core/io/netcdf.hpp"
#include "core/io/turn.hpp"

#include <fmt/format.h>

namespace sim {

Runner::Runner(std::size_t of_member, std::unique_ptr<Engine> with) : member(of_member), engine(std::move(with)) {
    const Model& model = engine->model();
    if (std::ranges::any_of(model.species, &Species::written) || !model.output.formulas.empty() ||
        !model.output.statistics.empty())
        room_ = engine->workspace().device.allocate_shared(
            static_cast<std::size_t>(slabs_of(model.grid.domain().box())[0].count()) * sizeof(double));
    const Turn turn;
    for (const Probe& probe : model.probes) probe_groups_.push_back("probes/" + netcdf::normalised(probe.name) + "/");
}

void Runner::write_grid(const SweepFile& file, const std::string& name, std::size_t number,
                        const Engine::Packer& pack) {
    const Box whole = engine->model().grid.domain().box();
    for (const Box& slab : slabs_of(whole)) {
        pack(slab, room_.get());
        engine->workspace().device.fence()();
        file.write(name, number * whole.count() + whole.rank(slab.begin), room_.get(), slab.count());
    }
}

void Runner::write_cells(const SweepFile& file) {
    const Box whole = engine->model().grid.domain().box();
    const std::span<const unsigned char> fluid = engine->land().fluid();
    for (const Box& slab : slabs_of(whole)) {
        const std::size_t first = whole.rank(slab.begin), count = slab.count(), at = member * whole.count() + first;
        if (!fluid.empty()) file.write("mask", at, &fluid[first], count);
        file.write("cell_volume", at, cell_volumes(engine->model().grid, slab, engine->breadths(slab)).data(), count);
    }
}

void Runner::write_what_is_due(const SweepFile& file, Timetable& timetable) {
    const Model& model = engine->model();
    if (timetable.probes.take(engine->now())) {
        const std::size_t number = member * timetable.probes.count() + timetable.probes.taken() - 1;
        const std::vector<double> values = engine->probes().read();
        for (std::size_t n = 0; n < values.size(); ++n)
            file.write(probe_groups_[n / model.species.size()] + model.species[n % model.species.size()].name, number,
                       &values[n], 1);
    }
    if (!timetable.records.take(engine->now())) return;
    const std::size_t number = member * timetable.records.count() + timetable.records.taken() - 1;
    for (const Budget& budget : engine->budget())
        for (const BudgetTerm& term : budget_terms) {
            const double value = term.value(budget);
            file.write(fmt::format("budget/{}/{}", budget.species, term.name), number, &value, 1);
        }
    engine->each_output(
        [&](const std::string& name, const Engine::Packer& pack) { write_grid(file, name, number, pack); });
}

bool Runner::run(const SweepFile& file, const std::atomic<bool>& stops) {
    const Model& model = engine->model();
    engine->workspace().device.enter();
    const auto go_on = [&](double now) {
        share = (now - model.timing.start) / (model.timing.end - model.timing.start);
        return !stops;
    };
    Timetable timetable(model);
    for (write_what_is_due(file, timetable); timetable.next() != infinity; write_what_is_due(file, timetable))
        if (!engine->advance_to(timetable.next(), go_on)) return false;
    for (std::size_t n = 0; n < model.output.statistics.size(); ++n)
        write_grid(file, model.output.statistics[n].name, member,
                   [&](const Box& slab, void* values) { engine->statistics().pack(n, engine->now(), slab, values); });
    return true;
}

} // namespace sim
