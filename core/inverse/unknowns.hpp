// The parameters of a fit, as the config spells them and as the optimiser sees them.
#pragma once

#include "core/config/document.hpp"
#include "core/model/model.hpp"

#include <sim/fit.hpp>

namespace sim {

class Unknown {
public:
    /// Throws InputError unless the config gives the parameter as a date or as one number, with or without units.
    Unknown(const FreeParameter& wanted, const Document& document, const Timing& timing, std::size_t number);

    const std::string& name() const { return wanted_.name; }
    const std::string& units() const { return units_; }
    double first() const { return first_; }
    /// Only a date has one. Its values are the seconds since then.
    std::optional<double> epoch() const { return epoch_; }
    /// Returns whether it is the place or the time of a source.
    bool places_a_source() const;

    /// The optimiser works on a coordinate that is about 1 in size. It is a logarithm if the bounds span decades.
    double coordinate_of(double value) const;
    double value_at(double coordinate) const;
    /// Returns the change of the value for a unit of the coordinate.
    double slope_at(double coordinate) const;
    double least() const { return coordinate_of(wanted_.least); }
    double most() const { return coordinate_of(wanted_.most); }
    /// Returns the change of the coordinate that changes the value by a small `share`, or by little if it is near 0.
    double increment(double coordinate, double share) const;

    /// Returns the setting that gives the config's own key a value.
    Setting setting(double value) const;
    /// The same for a run of the fit, which gets the value through a parameter so that no code is compiled for it.
    std::vector<Setting> settings_of_a_run(double value) const;

private:
    void take_a_date(double date, const Timing& timing);
    void take_a_number(const Entry& entry);

    FreeParameter wanted_;
    std::string key_, stand_in_; ///< the second names that parameter, unless the key is one already
    std::string units_, ending_;
    double first_ = 0, scale_ = 1, zero_ = 0; ///< the last is the value at the coordinate 0
    std::optional<double> epoch_;
    bool is_logarithmic_ = false;
};

} // namespace sim
