// This process as one of several that mpirun or srun has started.
#pragma once

#include <sim/ranks.hpp>

#include <functional>
#include <memory>
#include <string>

namespace sim::app {

/// Another rank's failure, as the first one learns of it. No handler of the library takes it for its own.
struct FailedElsewhere : std::exception {
    FailedElsewhere(std::string message, int exit_status) : text(std::move(message)), status(exit_status) {}
    std::string text;
    int status;
};

/// The first rank speaks for all.
class Job : public Ranks {
public:
    /// On the first rank it throws FailedElsewhere, where there is cause. So does every call that waits.
    virtual void look_for_failure() = 0;
    /// Waits for the others.
    virtual void finish() = 0;
    /// Ends every rank, and only the first message is printed.
    [[noreturn]] virtual void fail(const std::string& message, int status) = 0;
};

/// Null for a process that was started alone. Throws InputError.
std::unique_ptr<Job> join_job();
/// The same, where it is known not to be.
std::unique_ptr<Job> start_mpi();

/// Whether this rank can tell that mpirun was told where to put the ranks.
bool was_placed_by_the_user();

/// The cores of this rank, of which it may have given itself more than mpirun did, unless it `is_placed`. `all` gathers
/// among the ranks of this machine, as `Ranks::gather` does.
int share_of_cores(int count_on_machine, bool is_placed,
                   const std::function<void(const void*, void*, std::size_t)>& all);

} // namespace sim::app
