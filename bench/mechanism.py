"""The mass-action mechanism of a config, read apart from sim, for its peer and for a reference solution."""

import tomllib
from pathlib import Path
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp


class Mechanism:
    def __init__(self, config: Path) -> None:
        tables = tomllib.loads(config.read_text())
        self.species: list[str] = list(tables["species"])
        self.duration = float(tables["time"]["duration"])
        self.reactions = [
            (reaction["constant"], *map(self.molecules, reaction["equation"].split("->")))
            for reaction in tables["reactions"]
        ]

    def molecules(self, side: str) -> list[int]:
        terms = [["1", *term.split()][-2:] for term in side.split("+")]
        return [self.species.index(name) for count, name in terms for _ in range(int(count))]

    def rates(self, c: Any) -> list[Any]:
        rates = [0.0 * c[0]] * len(self.species)
        for constant, reactants, products in self.reactions:
            speed = constant
            for s in reactants:
                speed = speed * c[s]
            for s in reactants:
                rates[s] = rates[s] - speed
            for s in products:
                rates[s] = rates[s] + speed
        return rates

    def reference(self, start: np.ndarray) -> np.ndarray:
        found = solve_ivp(lambda _, c: self.rates(c), (0, self.duration), start, "Radau", rtol=1e-10, atol=1e-18)
        return np.asarray(found.y[:, -1])

    @staticmethod
    def error(found: np.ndarray, exact: np.ndarray) -> float:
        """The largest relative one, of the values above the absolute tolerance of the config."""
        return float(np.max(np.abs(found / exact - 1)[exact > 1e-10]))
