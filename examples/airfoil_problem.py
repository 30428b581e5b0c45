"""Airfoils as rows of numbers, and their lift over drag. Needs the ``airfoil`` extra."""

from importlib.resources import files

import aerosandbox
import neuralfoil
import numpy as np

# Stations along the chord, closer together at both edges.
STATIONS = (1 - np.cos(np.linspace(0, np.pi, 41)[1:])) / 2


def load_airfoils():
    """AeroSandbox's database: each row holds the upper surface's heights, then the lower's."""
    folder = files("aerosandbox") / "geometry" / "airfoil" / "airfoil_database"
    rows = []
    for name in sorted(file.name[:-4] for file in folder.iterdir() if file.name.endswith(".dat")):
        airfoil = aerosandbox.Airfoil(name).normalize()
        surfaces = airfoil.upper_coordinates()[::-1], airfoil.lower_coordinates()
        rows.append(np.concatenate([np.interp(STATIONS, *surface.T) for surface in surfaces]))
    return np.array(rows)


def outline(sample):
    """Coordinates from the trailing edge over the top, round the nose and back."""
    upper, lower = np.split(sample, 2)
    return np.column_stack([np.r_[STATIONS[::-1], 0, STATIONS], np.r_[upper[::-1], 0, lower]])


def thick_enough(sample):
    """At least 15% of the chord thick, with surfaces that do not cross before the very edge."""
    thickness = np.subtract(*np.split(sample, 2))
    return [thickness.max() - 0.15, thickness[STATIONS < 0.97].min()]


def analyse(sample):
    """At 4 and 8 degrees, and a Reynolds number of a million. NaN where NeuralFoil is unsure."""
    aero = neuralfoil.get_aero_from_coordinates(outline(sample), alpha=np.array([4, 8]), Re=1e6)
    sure = np.where(aero["analysis_confidence"] > 0.9, 1, np.nan)
    cruise, climb = sure * aero["CL"] / aero["CD"]
    moment = sure[0] * aero["CM"][0]
    return {"cruise": cruise, "climb": climb, "mean": (cruise + climb) / 2, "moment": moment}


def minus_lift_over_drag(sample):
    """At 4 degrees and a Reynolds number of a million. NaN where NeuralFoil is unsure."""
    aero = neuralfoil.get_aero_from_coordinates(outline(sample), alpha=4, Re=1e6)
    return -(aero["CL"] / aero["CD"]).item() if aero["analysis_confidence"] > 0.9 else np.nan
