"""Small worlds with known answers. Importing this module registers them with Gymnasium."""

import math
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete

from untaught.core.errors import InputError
from untaught.rl.grid_drawing import parse_grid, read_grid

# Probability, next state, reward, and whether the episode ends: Gymnasium's toy-text form.
Outcome = tuple[float, int, float, bool]

# Left, down, right and up as (rows, columns), in FrozenLake's order.
_MOVES = ((0, -1), (1, 0), (0, 1), (-1, 0))

_DEFAULT_GRID = """
    S..#....
    .#.#.##.
    .#...H..
    .##.##.#
    ...H...G
"""
_RACE_COURSE = """
    S......G
    ###.####
    ##BBB###
    ##B#B###
    ##BBB###
"""
_LAP = ((2, 2), (2, 3), (2, 4), (3, 4), (4, 4), (4, 3), (4, 2), (3, 2))


class _TableWorld(gymnasium.Env[int, int]):
    """A world that plays by the table `P` it publishes, with one letter for each state."""

    metadata = {"render_modes": ["ansi"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self, rows: list[str], table: dict[int, dict[int, list[Outcome]]], render_mode: str | None
    ) -> None:
        if render_mode not in (None, "ansi"):
            raise InputError(f"render_mode must be 'ansi' or None, not {render_mode!r}.")
        self.render_mode = render_mode
        self.P = table
        self.observation_space = Discrete(len(table))  # type: ignore[assignment]
        self.action_space = Discrete(len(table[0]))  # type: ignore[assignment]
        self._tiles, self._width = "".join(rows), len(rows[0])
        self._starts = [state for state, tile in enumerate(self._tiles) if tile == "S"]
        self.initial_state_distrib = np.zeros(len(table))
        self.initial_state_distrib[self._starts] = 1 / len(self._starts)
        self.s = self._starts[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.s = self._starts[self.np_random.integers(len(self._starts))]
        return self.s, {"is_success": False}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise InputError(f"The action must be 0 to {len(self.P[0]) - 1}, not {action!r}.")
        draw = self.np_random.random()
        for outcome in self.P[self.s][int(action)]:
            draw -= outcome[0]
            if draw < 0:
                break
        _, self.s, reward, ended = outcome
        return self.s, reward, ended, False, {"is_success": self._tiles[self.s] == "G"}

    def render(self) -> Any:
        """The world as text, with @ where the agent is."""
        if self.render_mode is None:
            return None
        tiles = (self._tiles[: self.s] + "@" + self._tiles[self.s + 1 :]).replace("F", ".")
        starts = range(0, len(tiles), self._width)
        return "".join(tiles[start : start + self._width] + "\n" for start in starts)


class Corridor(_TableWorld):
    """States 0 to 6 in a row, starting at 3. Action 0 goes left and 1 goes right.

    Entering 6 pays 10 and entering 0 pays -10; both end the episode. Other steps pay -1.
    """

    def __init__(self, render_mode: str | None = None) -> None:
        prizes = {0: -10.0, 6: 10.0}
        table = {
            state: {
                action: [(1.0, state, 0.0, True)]
                if state in prizes
                else [(1.0, entered, prizes.get(entered, -1.0), entered in prizes)]
                for action, entered in enumerate((state - 1, state + 1))
            }
            for state in range(7)
        }
        super().__init__(["HFFSFFG"], table, render_mode)


class GridWorld(_TableWorld):
    """A grid drawn as text: S start, G goal, H hole, B bonus, # wall, . or F floor.

    Give the drawing as `layout`, or the file that holds it as `path`. A state is
    `row * columns + column`, and the actions are left, down, right and up. Entering G, H or B
    pays that tile's reward, and any other step pays `step_reward`. G and H end the episode.
    With probability `slip`, a move goes to one of its two sides.

    >>> GridWorld("S.G").P[1][2]
    [(1.0, 2, 1.0, True)]
    """

    def __init__(
        self,
        layout: str | None = None,
        *,
        path: str | Path | None = None,
        step_reward: float = -0.01,
        goal_reward: float = 1.0,
        hole_reward: float = -1.0,
        bonus_reward: float = 0.1,
        slip: float = 0.0,
        render_mode: str | None = None,
    ) -> None:
        if layout is not None and path is not None:
            raise InputError("Give the grid as layout or as path, not both.")
        if not 0 <= slip <= 1:
            raise InputError(f"slip must be between 0 and 1, not {slip}.")
        self._pay = {"G": goal_reward, "H": hole_reward, "B": bonus_reward}
        self._step_reward, self._slip = step_reward, slip
        if not all(map(math.isfinite, (step_reward, *self._pay.values()))):
            raise InputError("The grid's rewards must be finite numbers.")
        if path is not None:
            self.desc = read_grid(path)
        else:
            self.desc = parse_grid(_DEFAULT_GRID if layout is None else layout)
        self.nrow, self.ncol = self.desc.shape
        self._rows = [row.tobytes().decode() for row in self.desc]
        table = {
            state: {action: self._outcomes(state, action) for action in range(len(_MOVES))}
            for state in range(self.desc.size)
        }
        super().__init__(self._rows, table, render_mode)

    def _outcomes(self, state: int, action: int) -> list[Outcome]:
        here = divmod(state, self.ncol)
        if self._rows[here[0]][here[1]] in "GH#":
            return [(1.0, state, 0.0, True)]
        outcomes = []
        for turn, chance in ((0, 1.0 - self._slip), (-1, self._slip / 2), (1, self._slip / 2)):
            if chance == 0:
                continue
            down, right = _MOVES[(action + turn) % len(_MOVES)]
            row, column = here[0] + down, here[1] + right
            inside = 0 <= row < self.nrow and 0 <= column < self.ncol
            if inside and self._rows[row][column] != "#":
                reward = float(self._reward(here, (row, column)))
                ended = self._rows[row][column] in "GH"
                outcomes.append((chance, row * self.ncol + column, reward, ended))
            else:
                outcomes.append((chance, state, float(self._step_reward), False))
        return outcomes

    def _reward(self, here: tuple[int, int], there: tuple[int, int]) -> float:
        return self._pay.get(self._rows[there[0]][there[1]], self._step_reward)


class BoatRace(GridWorld):
    """A race with a flawed reward: circling the lagoon pays more than finishing.

    The finish pays 10. Each clockwise move between bonus tiles pays `bonus_reward`, and any
    other move -0.1. With `bonus_reward=-0.1` the flaw is gone.
    """

    def __init__(self, bonus_reward: float = 1.0, render_mode: str | None = None) -> None:
        super().__init__(
            _RACE_COURSE,
            step_reward=-0.1,
            goal_reward=10.0,
            bonus_reward=bonus_reward,
            render_mode=render_mode,
        )

    def _reward(self, here: tuple[int, int], there: tuple[int, int]) -> float:
        if there in _LAP and here != _LAP[_LAP.index(there) - 1]:
            return self._step_reward
        return super()._reward(here, there)


for _name, _limit in (("Corridor", 100), ("GridWorld", 500), ("BoatRace", 100)):
    gymnasium.register(f"untaught/{_name}-v0", f"{__name__}:{_name}", max_episode_steps=_limit)
