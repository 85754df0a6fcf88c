#include "core/mechanisms/yaml_item.hpp"

#include "core/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace sim::micm {
namespace {

Origin origin_at(const std::shared_ptr<const SourceFile>& file, const YAML::Mark& mark) {
    return {file, static_cast<unsigned>(mark.line + 1), static_cast<unsigned>(mark.column + 1), 1, "the mechanism"};
}

} // namespace

Item::Item(const std::shared_ptr<const SourceFile>& file)
    : origin_{.file = file, .key = "the mechanism"}, name_("the file") {
    try {
        node_.emplace(YAML::Load(file->text));
    } catch (const YAML::Exception& error) {
        origin_at(file, error.mark).fail("this is not valid JSON or YAML: " + error.msg);
    }
}

Item::Item(const Item& parent, std::optional<YAML::Node> node, std::string name)
    : node_(std::move(node)), origin_(node_ ? origin_at(parent.origin_.file, node_->Mark()) : parent.origin_),
      name_(std::move(name)) {}

Item Item::operator[](const std::string& key) const {
    if (node_ && !is_object()) origin_.fail(fmt::format("'{}' must be an object with keys", name_));
    const bool is_there = node_ && (*node_)[key] && !(*node_)[key].IsNull();
    return {*this, is_there ? std::optional((*node_)[key]) : std::nullopt, key};
}

Item Item::required(const std::string& key) const {
    Item item = (*this)[key];
    if (!item) origin_.fail(fmt::format("this lacks the key '{}'", key));
    return item;
}

std::vector<Item> Item::parts() const {
    constexpr std::size_t most_parts = 20'000;
    std::vector<Item> all;
    if (!node_) return all;
    if (!is_list() && !is_object()) origin_.fail(fmt::format("'{}' must be a list", name_));
    if (node_->size() > most_parts) origin_.fail(fmt::format("'{}' has more than 20,000 entries", name_));
    for (const auto& part : *node_) {
        const std::string key = is_list() ? name_ : part.first.Scalar();
        const YAML::Node value = is_list() ? YAML::Node(part) : part.second;
        if (is_list() || !key.starts_with("__"))
            all.push_back({*this, value.IsNull() ? std::nullopt : std::optional(value), key});
    }
    return all;
}

void Item::check_keys(std::span<const std::string> known) const {
    for (const Item& member : parts())
        if (std::ranges::count(known, member.name_) == 0)
            member.origin_.fail(fmt::format("unknown key '{}'", member.name_), suggest_or_list(member.name_, known));
}

std::string Item::text() const {
    if (!node_ || !node_->IsScalar()) origin_.fail(fmt::format("'{}' must be text", name_));
    return node_->Scalar();
}

double Item::number() const {
    double value = 0;
    if (!node_ || !YAML::convert<double>::decode(*node_, value) || !std::isfinite(value))
        origin_.fail(fmt::format("'{}' must be a finite number", name_));
    return value;
}

} // namespace sim::micm
