"""How the report of ``evaluate`` and its picture spell settings and names."""

from ._search import Candidate

HISTOGRAMS = "mode: (P,R)"


def describe(candidate: Candidate) -> dict[str, str]:
    """Return a candidate's settings, by heading."""
    return {
        "T": str(candidate.decomposition.get("bemd__saddle_radius", "none")),
        "normalize": candidate.options.get("lbp__normalize", "variance"),
        "modes": "rectified" if "lbp__step" in candidate.options else "signed",
        HISTOGRAMS: "  ".join(
            f"{mode}: " + " ".join(f"({n_points},{radius:g})" for n_points, radius in group)
            for mode, group in candidate.rings.items()
        ),
    }


def printable(text: str) -> str:
    """Keep a name's control characters from acting on the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
