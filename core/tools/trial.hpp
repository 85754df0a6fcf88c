// What the checks of a module share: runs of small configs, and the report of each check.
#pragma once

#include "core/model/module_catalogue.hpp"

#include <sim/sim.hpp>

namespace sim {

class Trial {
public:
    using Verdict = ModuleCheck::Verdict;
    using Finding = std::pair<Verdict, std::string>;

    struct Outcome {
        std::vector<double> first, last; ///< of all species
        std::vector<Budget> budgets;
    };

    Trial(const ModuleEntry& candidate, Options options, std::function<void(const ModuleCheck&)> report);

    const Module& module;
    /// In the best precision that the module has.
    const double round_off;

    /// The module is chosen, and `settings` come last.
    Simulation start(const std::string& config, const std::vector<Setting>& settings = {}) const;
    Outcome run(const std::string& config, const std::vector<Setting>& settings = {}) const;
    /// A run that fails fails the check.
    void check(const char* name, const std::function<Finding()>& work) const;

    /// Of a point module of transport.
    void check_radius() const;
    void check_conservation(const std::string& config) const;
    /// It fails only a module that declares that it keeps them.
    void check_bounds(const std::string& config, double least, double most) const;
    /// From the errors at a resolution of 1 and of 2.
    void check_order(const char* of_what, const std::function<double(int)>& error, const char* remark = "") const;
    /// Between strategies, devices and precisions.
    void check_agreement(const std::string& config) const;

    static Verdict passed_if(bool holds) { return holds ? Verdict::passed : Verdict::failed; }

private:
    bool runs_on_cpu() const { return !module.is_kernel_module() || module.supports.cpu; }

    Options options_;
    std::function<void(const ModuleCheck&)> report_;
};

/// Over the mean size of the second; land is passed over.
double relative_difference(const std::vector<double>& values, const std::vector<double>& reference);

void test_advection(const Trial& trial);
void test_diffusion(const Trial& trial);
void test_reaction(const Trial& trial);

} // namespace sim
