// Runs one member of a sweep, and writes its part of the shared file.
#pragma once

#include "core/ensemble/sweep_file.hpp"
#include "core/model/schedule.hpp"
#include "core/output/diagnostics.hpp"
#include "core/output/negative_values.hpp"
#include "core/strategies/batched_launcher.hpp"

#include <atomic>

namespace sim {

class MemberRun {
public:
    MemberRun(std::size_t of_member, std::unique_ptr<Engine> with);

    const std::size_t member;
    const std::unique_ptr<Engine> engine;
    std::atomic<double> share = 0;               ///< the fraction of its run that is done
    std::map<std::string, std::string> warnings; ///< by kind

    void write_cells(const SweepFile& file);
    /// Returns whether it reached the end before `stops` was set. Any thread may call it. Throws RunError and
    /// DiskError.
    bool run(const SweepFile& file, const std::atomic<bool>& stops);
    /// Call it instead of `run`, so that the members which share launches with this one do not wait for it.
    void stay_behind() { membership_.reset(); }

private:
    /// Writes the whole grid at position `number` of a variable, counting over members and records.
    void write_grid(const SweepFile& file, const std::string& name, std::size_t number, const Packer& pack);
    void write_modelled(const SweepFile& file);
    void write_what_is_due(const SweepFile& file, OutputSchedule& schedule);

    Diagnostics diagnostics_;
    NegativeValueCheck negatives_;
    Modelled modelled_;
    BatchedLauncher::Membership membership_; ///< null unless it shares its launches
    std::vector<std::string> probe_paths_;
    Memory room_; ///< a buffer for one slab
};

} // namespace sim
