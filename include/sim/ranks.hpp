// The processes that share one run. The library links no MPI: the program hands it these few calls.
#pragma once

#include <cstddef>
#include <vector>

namespace sim {

/// Only the thread that makes and runs the simulation calls it. A call may throw, to end the run for another rank's
/// failure. Where the library throws on one rank, the program must end the others, which are waiting for it.
class Ranks {
public:
    struct Message {
        int peer;
        void* bytes;
        std::size_t size;
    };

    int number = 0, count = 1;
    int number_on_machine = 0, count_on_machine = 1;
    int cores = 0;                   ///< this rank's share; 0 leaves that to OpenMP
    bool reaches_gpu_memory = false; ///< a message may lie there

    virtual ~Ranks() = default;

    /// Messages between two ranks pair up in their order.
    virtual void start(const std::vector<Message>& sends, const std::vector<Message>& receives) = 0;
    /// Called now and then before `wait`, for a transport that moves messages only while it is called.
    virtual void nudge() noexcept {}
    /// Until all that were started are done.
    virtual void wait() = 0;
    /// Gives each rank the `size` bytes of every rank, in order.
    virtual void gather(const void* own, void* all, std::size_t size) = 0;
    /// Gives each rank the first one's bytes.
    virtual void broadcast(void* bytes, std::size_t size) = 0;
    /// Gives each rank the sums over all.
    virtual void add_up(std::vector<double>& values) = 0;
};

} // namespace sim
