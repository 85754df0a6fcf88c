"""Runs a mechanism in MICM itself. It reads a JSON request, and prints the last concentrations as JSON.

With no request it prints the folder of the mechanisms that come with `musica`.
"""

import json
import sys
from pathlib import Path

import musica
from musica.micm import MICM, RosenbrockSolverParameters, SolverState, SolverType

if len(sys.argv) == 1:
    print(Path(musica.__file__).parent / "configs")
    sys.exit()

request = json.loads(Path(sys.argv[1]).read_text())
given = request["conditions"]
solver = MICM(config_path=request["mechanism"], solver_type=SolverType.rosenbrock_standard_order)
names = list(solver.create_state(1).get_species_ordering())
solver.set_solver_parameters(RosenbrockSolverParameters(1e-9, [1e-28] * len(names), max_number_of_steps=10**7))
state = solver.create_state(1)
state.set_conditions([given["ENV.temperature"]], [given["ENV.pressure"]])
state.set_concentrations({name: [given.get("CONC." + name, 0.0)] for name in names})
rates = state.get_user_defined_rate_parameters()
state.set_user_defined_rate_parameters({name: [given.get(name, 0.0)] for name in rates})
elapsed = 0.0
while elapsed < request["seconds"] * (1 - 1e-12):
    done = solver.solve(state, request["seconds"] - elapsed)
    assert done.state == SolverState.Converged
    elapsed += done.stats.final_time
print(json.dumps({name: values[0] for name, values in state.get_concentrations().items()}))
