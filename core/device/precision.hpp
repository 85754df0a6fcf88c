// Launches `Work<float>` or `Work<double>`, according to the precision of the run.
#pragma once

#include "core/device/launch.hpp"

namespace sim {

template <template <class> class Work, class... Members>
void launch_in(bool doubles, Device& device, const Box& box, int cells_in_a_call, const Members&... members) {
    if (doubles)
        launch(device, box, Work<double>{members...}, cells_in_a_call);
    else
        launch(device, box, Work<float>{members...}, cells_in_a_call);
}

template <template <class> class Work, class... Members>
void launch_booking_in(bool doubles, Device& device, const Box& box, const Pass& pass, int species, int cells_in_a_call,
                       const Members&... members) {
    if (doubles)
        launch_booking(device, box, pass, species, Work<double>{members...}, cells_in_a_call);
    else
        launch_booking(device, box, pass, species, Work<float>{members...}, cells_in_a_call);
}

} // namespace sim
