"""The benchmark's table and chart."""

import html
import os
import platform
import re
import statistics
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from contenders import DISTRIBUTIONS, TITLES

Outcome = float | str  # seconds, or why there are none


@dataclass
class Row:
    model: str
    outcomes: dict[str, Outcome]

    def ratio(self) -> float | None:
        """The fastest peer's time over gopt's."""
        times = {who: t for who, t in self.outcomes.items() if not isinstance(t, str)}
        own = times.pop("gopt", None)
        return min(times.values()) / own if own and times else None

    def line(self, entrants: list[str]) -> str:
        outcomes = [self.outcomes[who] for who in entrants]
        cells = [t if isinstance(t, str) else f"{t * 1e3:.4g}" for t in outcomes]
        name, ratio = html.escape(self.model).replace("|", "&#124;"), self.ratio()
        return f"| {name} | {' | '.join(cells)} | {f'{ratio:.2f}' if ratio else '-'} |"


def processor() -> str:
    text = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", text)
    vectors = "AVX-512" if "avx512f" in text else "AVX2" if "avx2" in text else platform.machine()
    return f"{name[1] if name else 'an unknown CPU'} ({vectors})"


def write_table(
    path: Path, rows: list[Row], entrants: list[str], threads: int, flags: str, chart: Path | None
) -> None:
    peers = ", ".join(
        f"{TITLES[who]} {version(DISTRIBUTIONS.get(who, who))}" for who in entrants[1:]
    )
    ratios = [ratio for row in rows if (ratio := row.ratio())]
    lines = [
        "# Speed on a CPU",
        "",
        f"Median milliseconds on {processor()}, with {threads} thread{'s' * (threads != 1)}, in",
        f"float32. gopt is at `{flags or '-O3'}`, beside {peers}.",
        "The ratio is the fastest peer's time over gopt's.",
        "",
        f"| Model | {' | '.join(TITLES[who] for who in entrants)} | Ratio |",
        "|---" * (len(entrants) + 2) + "|",
        *(row.line(entrants) for row in rows),
    ]
    if ratios:
        lines += [
            "",
            f"The geometric mean of the ratios is {statistics.geometric_mean(ratios):.2f}.",
        ]
    if chart:
        lines += ["", f"![The ratios as bars]({os.path.relpath(chart, path.parent)})"]
    path.write_text("\n".join(lines) + "\n")


def write_chart(path: Path, rows: list[Row]) -> None:
    """A bar for each ratio, and a line at 1."""
    left, width, step = 190, 420, 22
    bars = [(row.model, ratio) for row in rows if (ratio := row.ratio())]
    unit, bottom = width / max([1.0, *(ratio for _, ratio in bars)]), step * (len(bars) + 1)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + width + 50}" '
        f'height="{bottom + 8}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{left + unit:.0f}" y="15" text-anchor="middle">the fastest peer</text>',
    ]
    for number, (model, ratio) in enumerate(bars, 1):
        y, length = step * number, unit * ratio
        parts += [
            f'<text x="{left - 8}" y="{y + 14}" text-anchor="end">{html.escape(model)}</text>',
            f'<rect x="{left}" y="{y + 2}" width="{length:.0f}" height="16" fill="#4a7fb5"/>',
            f'<text x="{left + max(length, unit) + 6:.0f}" y="{y + 14}">{ratio:.2f}</text>',
        ]
    parts.append(f'<path d="M{left + unit:.0f} {step}V{bottom}" stroke="black"/></svg>')
    path.write_text("\n".join(parts) + "\n")
