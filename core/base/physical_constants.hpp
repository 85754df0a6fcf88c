// The constants of the SI that relate molecules, moles and energy. Each is exact by definition.
#pragma once

namespace sim {

constexpr double avogadro_constant = 6.02214076e23;                     // per mol
constexpr double boltzmann_constant = 1.380649e-23;                     // J/K
constexpr double gas_constant = avogadro_constant * boltzmann_constant; // J/(mol K)

} // namespace sim
