// Stands in for with.cpp in a build without MPI.
#include "../job.hpp"

#include <sim/error.hpp>

namespace sim::app {

std::unique_ptr<Job> start_mpi() {
    throw InputError("error: this sim was built without MPI, so it cannot share a run among ranks\n"
                     "    start it by itself, or install libopenmpi-dev and build it again");
}

} // namespace sim::app
