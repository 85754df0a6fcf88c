// A value in a JSON or YAML file that knows where it stands. Asking for the wrong type throws InputError.
#pragma once

#include "core/base/origin.hpp"

#include <yaml-cpp/yaml.h>

#include <optional>
#include <span>
#include <vector>

namespace sim::micm {

class Item {
public:
    /// Parses a whole file.
    explicit Item(const std::shared_ptr<const SourceFile>& file);

    explicit operator bool() const { return node_.has_value(); }
    /// That of the value or, where it is absent, of the object that lacks it.
    const Origin& origin() const { return origin_; }
    const std::string& name() const { return name_; }
    bool is_list() const { return node_ && node_->IsSequence(); }
    bool is_object() const { return node_ && node_->IsMap(); }

    Item operator[](const std::string& key) const;
    Item required(const std::string& key) const;
    /// Returns the items of a list, or the members of an object but for comments, whose keys begin with two
    /// underscores.
    std::vector<Item> parts() const;
    /// Refuses any other key.
    void check_keys(std::span<const std::string> known) const;

    std::string text() const;
    double number() const;
    double number_or(double fallback) const { return *this ? number() : fallback; }

private:
    Item(const Item& parent, std::optional<YAML::Node> node, std::string name);

    std::optional<YAML::Node> node_;
    Origin origin_;
    std::string name_;
};

} // namespace sim::micm
