// Units, through UDUNITS-2.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

union ut_unit;

namespace sim {

/// Powers of the metre and the second.
struct Dimension {
    int length = 0, time = 0;
    bool operator==(const Dimension&) const = default;
};

/// value → scale × value + offset
struct Conversion {
    double scale = 1, offset = 0;
    double operator()(double value) const { return scale * value + offset; }
};

class Unit {
public:
    static std::optional<Unit> parse(std::string_view text);
    static Unit si(Dimension dimension);

    Unit times(Dimension dimension) const;
    std::optional<Conversion> conversion_to(const Unit& target) const;
    /// Its dimension where it is built of lengths and times alone. Ratios such as % and mg/kg are not.
    std::optional<Dimension> length_and_time() const;
    /// Whether it mixes a time with something other than length, as mol km-2 hr-1 does.
    bool mixes_time() const;

private:
    Unit(ut_unit* unit, std::string text);
    std::optional<Dimension> dimension() const;

    std::shared_ptr<ut_unit> unit_;
    std::string text_;
};

/// "m2 s-1"
std::string si_text(Dimension dimension);

} // namespace sim
