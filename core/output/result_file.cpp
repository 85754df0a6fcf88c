#include "core/output/result_file.hpp"

namespace sim {

ResultFile::ResultFile(std::unique_ptr<TransactionalFile> disk, const Model& model)
    : model_(model), disk_(std::move(disk)), file_(*disk_), records_(hdf5::Variable(file_, "time").length()),
      modelled_(model) {
    for (const std::span<const Observation> part : by_species(model.observations))
        hdf5::Variable(file_, group_of(part, model) + "/modelled").read_all(modelled_.of(part, model).data());
    for (const std::string& path : budget_paths(model.species[0], model))
        has_series_.push_back(file_.has(path.c_str()));
    by_record_.push_back({"time"});
    for (const Species& species : model.species)
        for (std::size_t n = 0; const std::string& path : budget_paths(species, model))
            if (has_series_[n++]) by_record_.push_back({path});
    if (file_.has("flow_arrows")) arrows_.emplace(file_, "flow_arrows/velocity");
    for (const std::string& path : sampled_paths(model)) sampled_.push_back({path});
    if (!model.probes.empty()) sampled_.push_back({"probes/time"});
    if (!model.regions.empty()) sampled_.push_back({"regions/time"});
}

void ResultFile::write_box(const std::string& name, const Box& box, const void* values,
                           std::optional<std::size_t> record, TransactionalFile::Content content) {
    std::vector<std::size_t> start, count;
    if (record) {
        start.push_back(*record);
        count.push_back(1);
    }
    append_box(model_.grid, box, start, count);
    write_bulk(grids_.try_emplace(name, file_, name).first->second, start, count, values, content);
}

void ResultFile::write_bulk(hdf5::Variable& variable, std::span<const std::size_t> start,
                            std::span<const std::size_t> count, const void* values,
                            TransactionalFile::Content content) {
    in_a_record_ = true;
    disk_->content = content;
    variable.write(start, count, values);
    disk_->content = TransactionalFile::Content::index;
    disk_->check();
}

void ResultFile::write_cells(const Box& box, std::span<const unsigned char> fluid, std::span<const double> breadths) {
    const Grid& grid = model_.grid;
    if (!fluid.empty()) write_box("mask", box, fluid.data(), {}, TransactionalFile::Content::record);
    if (has_equal_cells(model_) || model_.records_volumes()) return;

    write_box("cell_volume", box, cell_volumes(grid, box, breadths).data(), {}, TransactionalFile::Content::record);
}

void ResultFile::write_field(const std::string& name, const Box& box, const void* values) {
    write_box(name, box, values, next_record(), TransactionalFile::Content::record);
}

void ResultFile::write_statistic(const std::string& name, const Box& box, const void* values, double until) {
    write_box(name, box, values, {}, TransactionalFile::Content::map);
    grids_.at(name).set("until", until);
}

void ResultFile::write_arrows(std::span<const float> values) {
    if (!arrows_) return;
    const std::size_t components = model_.grid.axes.size();
    const std::size_t start[] = {next_record(), 0, 0}, count[] = {1, values.size() / components, components};
    write_bulk(*arrows_, start, count, values.data(), TransactionalFile::Content::record);
}

void ResultFile::end_record(double time, std::span<const Budget> budgets) {
    auto series = by_record_.begin();
    series->waiting.push_back(time);
    for (const Budget& budget : budgets)
        for (std::size_t n = 0; const double value : values_of(budget))
            if (has_series_[n++]) (++series)->waiting.push_back(value);
    in_a_record_ = false;
    ++records_;
}

void ResultFile::add_samples(double time, std::span<const double> values) {
    for (std::size_t n = 0; n < sampled_.size(); ++n)
        sampled_[n].waiting.push_back(n < values.size() ? values[n] : time);
}

void ResultFile::add_modelled(const ObservationSampler::Samples& samples) {
    modelled_.take(samples);
    has_new_modelled_ |= !samples.empty();
}

void ResultFile::write_modelled() {
    for (const std::span<const Observation> part : by_species(model_.observations)) {
        const std::span<const double> values = modelled_.of(part, model_);
        const Residuals residuals(part, values);
        for (const auto& [name, from] :
             {std::pair("/modelled", values.data()), {"/bias", &residuals.bias}, {"/rmse", &residuals.rmse}})
            hdf5::Variable(file_, group_of(part, model_) + name).write_all(from);
    }
}

bool ResultFile::commit(bool may_wait) {
    constexpr double quick = 0.01, rest = 9;
    if (may_wait && seconds_of_commit_ > quick && since_commit_.seconds() < rest * seconds_of_commit_) return false;
    const Stopwatch committing;
    for (std::vector<Series>* group : {&by_record_, &sampled_})
        for (auto& [path, waiting] : *group) {
            if (waiting.empty()) continue;
            hdf5::Variable variable(file_, path);
            const std::size_t start = variable.length(), count = waiting.size();
            variable.write({&start, 1}, {&count, 1}, waiting.data());
            waiting.clear();
        }
    if (std::exchange(has_new_modelled_, false)) write_modelled();
    seconds_of_commit_ = committing.seconds();
    since_commit_ = {};
    constexpr double longest_wait = 10;
    if (!since_put_off_) since_put_off_.emplace();
    if (!file_.commit(may_wait && since_put_off_->seconds() < longest_wait)) return false;
    since_put_off_.reset();
    return true;
}

} // namespace sim
