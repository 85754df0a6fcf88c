#include "core/flow_models/shared_flow.hpp"

#include <fmt/format.h>

namespace sim {
namespace {

std::vector<FileStamp> stamps_of(const std::vector<std::filesystem::path>& paths) {
    std::vector<FileStamp> stamps(paths.size());
    std::ranges::transform(paths, stamps.begin(), FileStamp::of);
    return stamps;
}

std::size_t bytes_to_keep(const Block& block) {
    constexpr std::size_t of_an_entry = 400;
    return block.values.size() * sizeof(double) + of_an_entry;
}

} // namespace

std::shared_ptr<SharedFlow> SharedFlow::open(const std::vector<std::filesystem::path>& paths,
                                             const ModelFiles::Keys& keys) {
    static std::vector<std::weak_ptr<SharedFlow>> opened;
    std::erase_if(opened, [](const std::weak_ptr<SharedFlow>& flow) { return flow.expired(); });
    for (const std::weak_ptr<SharedFlow>& each : opened) {
        std::shared_ptr<SharedFlow> flow = each.lock();
        if (!flow || flow->files->paths != paths || flow->files->keys != keys || flow->stamps_ != stamps_of(paths))
            continue;
        flow->most_bytes = std::size_t{512} << 20U;
        return flow;
    }
    const auto files = std::make_shared<const ModelFiles>(paths, keys);
    std::unique_ptr<FlowModel> model = open_flow_model(files);
    if (!model) return nullptr;
    auto flow = std::make_shared<SharedFlow>(files, std::move(model));
    opened.emplace_back(flow);
    return flow;
}

SharedFlow::SharedFlow(std::shared_ptr<const ModelFiles> of, std::unique_ptr<FlowModel> model)
    : FlowModel(*model), files(std::move(of)), model_(std::move(model)), stamps_(stamps_of(files->paths)) {}

Block SharedFlow::remembered(std::string_view what, std::size_t record, const Box& box,
                             const std::function<Block()>& reader) {
    if (most_bytes == 0) return reader();
    const std::string key = fmt::format("{} {} {} {} {} {} {} {}", record, box.begin.x, box.begin.y, box.begin.z,
                                        box.end.x, box.end.y, box.end.z, what);
    if (const auto found = places_.find(key); found != places_.end()) {
        kept_.splice(kept_.begin(), kept_, found->second);
        return kept_.front().second;
    }
    Block block = reader();
    kept_.emplace_front(key, block);
    places_[key] = kept_.begin();
    for (bytes_ += bytes_to_keep(block); bytes_ > most_bytes; kept_.pop_back()) {
        bytes_ -= bytes_to_keep(kept_.back().second);
        places_.erase(kept_.back().first);
    }
    return block;
}

Block SharedFlow::read(Quantity quantity, std::size_t record, const Box& box) {
    return remembered(fmt::format("quantity {}", static_cast<int>(quantity)), record, box,
                      [&] { return model_->read(quantity, record, box); });
}

Block SharedFlow::mask(const Box& box) {
    return remembered("mask", 0, box, [&] { return model_->mask(box); });
}

Block SharedFlow::package_flow(std::size_t package, bool taken, std::size_t record, const Box& box) {
    return remembered(fmt::format("package {} {}", package, taken), record, box,
                      [&] { return model_->package_flow(package, taken, record, box); });
}

FlowModel::Variable SharedFlow::variable(const std::string& called) {
    if (!variables_.contains(called)) variables_.emplace(called, model_->variable(called));
    Variable variable = variables_.at(called);
    variable.read = [this, called](std::size_t record, const Box& box) {
        return remembered("variable " + called, record, box, [&] { return variables_.at(called).read(record, box); });
    };
    return variable;
}

} // namespace sim
