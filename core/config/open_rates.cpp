#include "core/config/open_rates.hpp"

#include "core/base/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace sim {
namespace {

/// `gas` must outlive the measure.
Measure measure_of_rate(const std::string& name, const Species& gas) {
    if (name.starts_with("EMIS.")) return measures::change(gas);
    if (name.starts_with("SURF."))
        return name.ends_with(".radius") ? measures::length() : Measure{"a number per volume", Dimension{-3, 0}};
    return {"a rate per time", Dimension{0, -1}};
}

} // namespace

OpenRates::OpenRates(const Entry& table, Values& values) : values_(values) { add(table, ""); }

// NOLINTNEXTLINE(misc-no-recursion): as deep as the parser has gone
void OpenRates::add(const Entry& table, const std::string& prefix) {
    for (const Entry& entry : table.members())
        if (entry.is_table())
            add(entry, prefix + entry.name() + ".");
        else
            entries_.emplace(prefix + entry.name(), entry);
}

formula::Id OpenRates::read(const Entry& entry, const std::string& name, int order) {
    const Species gas{.name = name, .units = "mol/m3"};
    const Species constant{.name = name, .units = units_of_a_constant(order)};
    if (name.starts_with("USER.")) return values_.rate(entry, {"a rate constant", Dimension{}, &constant}).id;
    return values_.rate(entry, measure_of_rate(name, gas)).id;
}

std::optional<formula::Id> OpenRates::stated(const std::string& name, int order) {
    const std::string brief = name.substr(name.find('.') + 1);
    wanted_.insert(wanted_.end(), {name, brief});
    for (const std::string& key : {name, brief}) {
        const auto entry = entries_.find(key);
        if (entry == entries_.end()) continue;
        if (const std::string& other = taken_.try_emplace(key, name).first->second; other != name)
            entry->second.name_origin().reject(fmt::format("may mean {} or {}", other, name), "write the whole name");
        return read(entry->second, name, order);
    }
    return std::nullopt;
}

formula::Id OpenRates::otherwise(const std::string& name, int order) {
    if (const auto entry = entries_.find("*"); entry != entries_.end()) return read(entry->second, name, order);
    if (std::ranges::count(missing_, name) == 0) missing_.push_back(name);
    return values_.air().graph().constant(0);
}

void OpenRates::finish(const Origin& mechanism) const {
    constexpr std::size_t most_named = 8;
    for (const auto& [key, entry] : entries_)
        if (key != "*" && !taken_.contains(key))
            entry.name_origin().reject("is no rate that the mechanism leaves open", did_you_mean(key, wanted_));
    if (missing_.empty()) return;
    mechanism.reject(fmt::format("leaves {} open, which nothing gives: {}{}", counted(missing_.size(), "rate"),
                                 fmt::join(std::span(missing_).first(std::min(missing_.size(), most_named)), ", "),
                                 missing_.size() > most_named ? " and others" : ""),
                     fmt::format(R"(add "{}" = ... to [reaction.rates], or "*" = 0 for all of them)", missing_[0]));
}

} // namespace sim
