#!/usr/bin/env python3
"""Estimates the surface normals of a point cloud, and draws the cloud lit by them.

The plane that best fits a point's neighbours is normal to the eigenvector of the smallest
eigenvalue of their covariance. So a million points need a million 3 x 3 eigenproblems.

It needs SciPy to find the neighbours, and Matplotlib to draw.
"""

import argparse
import time

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

import lanesolve as la

Floats = NDArray[np.float64]

NEIGHBOURS = 16


def scan(count: int) -> tuple[Floats, Floats]:
    """Points in random order on a fluted tube along a trefoil knot, and the true normals."""

    def surface(t: Floats, angle: Floats) -> Floats:
        outward = np.stack([np.cos(2 * t), np.sin(2 * t), 0 * t], -1)
        away = np.cos(3 * t)[:, None] * outward + np.sin(3 * t)[:, None] * [0, 0, 1]
        around = np.cross([0, 0, 1], outward)
        tangent = 2 * (2 + np.cos(3 * t))[:, None] * around + 3 * np.cross(away, around)
        across = np.cross(tangent, away) / np.linalg.norm(tangent, axis=1, keepdims=True)
        radius = 0.5 + 0.03 * np.cos(5 * angle + 9 * t)
        ring = np.cos(angle)[:, None] * away + np.sin(angle)[:, None] * across
        return np.asarray(2 * outward + away + radius[:, None] * ring)

    t, angle = np.random.default_rng(0).uniform(0, 2 * np.pi, (2, count))
    points = surface(t, angle)
    normals = np.cross(surface(t + 1e-6, angle) - points, surface(t, angle + 1e-6) - points)
    return points, normals / np.linalg.norm(normals, axis=1, keepdims=True)


def covariances(points: Floats) -> Floats:
    """For each point, the 3 x 3 covariance of its nearest neighbours."""
    _, nearest = KDTree(points).query(points, NEIGHBOURS, workers=-1)
    patches = points[nearest]
    patches -= patches.mean(1, keepdims=True)
    return np.asarray(patches.mT @ patches / NEIGHBOURS)


def fit_planes(covariances: Floats) -> tuple[Floats, Floats]:
    """Each point's normal, and the share of its neighbours' variance that is off the plane."""
    values, vectors = la.eigh(covariances)
    return vectors[..., 0], values[:, 0] / values.sum(1)


def degrees_between(lines: Floats, others: Floats) -> Floats:
    return np.asarray(np.degrees(np.arcsin(np.linalg.norm(np.cross(lines, others), axis=1))))


def draw(points: Floats, normals: Floats, path: str, pixels: int = 420) -> None:
    """Draws the points from above: as they are, lit by their normals, and coloured by them."""
    from matplotlib.image import imsave

    facing = normals * np.sign(normals[:, 2:])
    light = np.clip(facing @ [-0.45, 0.55, 0.7], 0, 1)[:, None]
    base = np.array([0.1, 0.48, 0.78])
    colours = [base, base * (0.25 + 0.75 * light) + 0.2 * light**30, (facing + 1) / 2]
    # The nearest point of each pixel hides the others.
    column, row = ((points[:, :2] * [1, -1] / 7.4 + 0.5) * pixels).astype(int).T
    order = np.argsort(-points[:, 2])
    places, first = np.unique((row * pixels + column)[order], return_index=True)
    panels = np.ones((len(colours), pixels * pixels, 3))
    for panel, colour in zip(panels, colours):
        panel[places] = np.broadcast_to(colour, points.shape)[order[first]]
    imsave(path, np.hstack(list(panels.reshape(-1, pixels, pixels, 3))).clip(0, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", default="normals.png")
    parser.add_argument("--points", type=int, default=1_000_000)
    arguments = parser.parse_args()
    points, exact = scan(arguments.points)
    matrices = covariances(points)

    start = time.perf_counter()
    normals, roughness = fit_planes(matrices)
    middle = time.perf_counter()
    np.linalg.eigh(matrices)
    end = time.perf_counter()

    print(f"{len(points):,} normals in {middle - start:.3f} s; NumPy takes {end - middle:.3f} s")
    print(f"median error: {np.median(degrees_between(normals, exact)):.2f} degrees")
    print(f"median share of the variance off the plane: {np.median(roughness):.1e}")
    draw(points, normals, arguments.picture)


if __name__ == "__main__":
    main()
