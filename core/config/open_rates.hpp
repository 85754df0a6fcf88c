// [reaction.rates] and reaction.conditions: the rates of photolysis, emission and the like, which a mechanism of MICM
// leaves open.
#pragma once

#include "core/config/values.hpp"
#include "core/mechanisms/conditions.hpp"

namespace sim {

class OpenRates {
public:
    OpenRates(const Entry& table, Values& values);

    /// Returns the config's formula for a name such as "PHOTO.jno2", if it has one.
    std::optional<formula::Id> stated(const std::string& name, int order);
    /// Returns the value for all that nothing else gives. Without one it returns 0, and `finish` refuses the run.
    formula::Id otherwise(const std::string& name, int order);
    /// Refuses a rate that is missing, and one that the mechanism does not have.
    void finish(const Origin& mechanism) const;

private:
    void add(const Entry& table, const std::string& prefix);
    formula::Id read(const Entry& entry, const std::string& name, int order);

    Values& values_;
    std::map<std::string, Entry> entries_;
    std::map<std::string, std::string> taken_; ///< the rate that each entry has been taken for
    std::vector<std::string> wanted_, missing_;
};

} // namespace sim
