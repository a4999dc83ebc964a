"""What the benchmark ends with: the main aims, and every row on which a peer is ahead."""

from collections.abc import Mapping

# No peers: they confine nothing, or are a part of Berm.
BASELINES = ("Berm", "Direct", "Unconfined", "bubblewrap")


class Summary:
    def __init__(self) -> None:
        self.aims: list[list[str]] = []
        self.behind: list[list[str]] = []

    def aim(self, label: str, cells: list[str]) -> None:
        """Takes the cells of figures.verdict."""
        self.aims.append([label, *cells])

    def compare(
        self, label: str, found: Mapping[str, float], higher_is_better: bool = False
    ) -> None:
        """Takes a row's figures, with Berm's under that name."""
        own = found["Berm"]
        ahead = [
            f"{name}: {figure:.4g}"
            for name, figure in found.items()
            if not name.startswith(BASELINES)
            and (figure > own if higher_is_better else figure < own)
        ]
        if ahead:
            self.behind.append([label, f"{own:.4g}", "; ".join(ahead)])
