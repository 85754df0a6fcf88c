// Estimates parameters from the observations of a config, by weighted least squares.
#pragma once

#include <sim/simulation.hpp>

#include <limits>

namespace sim {

struct FreeParameter {
    std::string name; ///< one of [parameters], or a key such as `sources[0].rate`
    /// Its bounds, in the units in which the config gives it.
    double least = -std::numeric_limits<double>::infinity(), most = std::numeric_limits<double>::infinity();
    bool has_dates = false; ///< the bounds are dates, in seconds since 1970

    /// From "NAME" or "NAME=LOW..HIGH", with numbers or dates, of which either may be left out. Throws InputError.
    static FreeParameter parse(const std::string& text);
};

struct Estimate {
    std::string name, units;
    double first = 0, value = 0;
    double error = 0; ///< its standard error, which is infinite if the observations do not determine it
    bool is_at_a_bound = false;
    std::optional<double> epoch; ///< for a date, whose values are the seconds since this one, in seconds since 1970
};

struct Fit {
    std::vector<Estimate> parameters;
    std::vector<std::vector<double>> correlations; ///< NaN for a parameter that changes nothing
    double first_rmse = 0, rmse = 0;               ///< over the observations of all species
    std::vector<Misfit> misfits;
    std::vector<std::string> warnings; ///< of the config and of the fit
    std::string config;                ///< its text, as the fit read it
    std::vector<Setting> settings;     ///< that give the config the estimates
    int iterations = 0, runs = 0, failed_runs = 0;
    bool has_converged = false;
    bool was_stopped = false; ///< it has the best values so far, and no errors
};

struct FitOptions {
    std::vector<FreeParameter> parameters;
    /// It gets the share of the present runs that is done, several times a second, and stops the fit by returning
    /// false.
    std::function<bool(double)> progress;
    /// It gets the values and the RMSE so far, at the start and after each iteration.
    std::function<void(const Fit&)> report;
    /// It gets the paths that the config reads, before any run.
    std::function<void(const std::vector<std::filesystem::path>&)> checking;
};

/// With `options.ranks`, all ranks call it and get the same fit. Throws InputError, and RunError if the config fails as
/// it stands.
Fit fit(const Options& options, const FitOptions& how);

/// Returns the text of a config with its settings written into it, and with its comments and layout kept. Its paths
/// still hold if the text is saved in `folder`. Throws InputError.
std::string edited_config(const Options& options, const std::filesystem::path& folder);

} // namespace sim
