"""Meshes of ordinary furniture, made of boxes and solids of revolution. They stand on z = 0."""

import numpy as np

BOX_FACES = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]


def box(x, y, z):
    return np.array([[a, b, c] for a in x for b in y for c in z], float), np.array(BOX_FACES)


def turned(profile, sides=32):
    """`profile` is a list of (radius, height)."""
    angles = np.arange(sides) * 2 * np.pi / sides
    vertices = [[radius * np.cos(a), radius * np.sin(a), height] for radius, height in profile for a in angles]
    ring = np.arange(sides)
    band = np.c_[ring, (ring + 1) % sides, (ring + 1) % sides + sides, ring + sides]
    return np.array(vertices), np.concatenate([band + sides * i for i in range(len(profile) - 1)])


def legs(width, depth, height, side):
    return [box((x, x + side), (y, y + side), (0, height)) for x in (0, width - side) for y in (0, depth - side)]


PARTS = {
    "chair": [*legs(0.45, 0.45, 0.43, 0.04), box((0, 0.45), (0, 0.45), (0.43, 0.47)),
              box((0, 0.45), (0.41, 0.45), (0.47, 0.92))],
    "table": [*legs(1.6, 0.9, 0.71, 0.07), box((-0.05, 1.65), (-0.05, 0.95), (0.71, 0.75))],
    "sofa": [box((0, 2.1), (0, 0.9), (0.05, 0.42)), box((0, 2.1), (0.68, 0.9), (0.42, 0.85)),
             box((0, 0.2), (0, 0.9), (0.42, 0.62)), box((1.9, 2.1), (0, 0.9), (0.42, 0.62)),
             *legs(2.1, 0.9, 0.05, 0.06)],
    "bed": [box((0, 1.6), (0, 2.05), (0.12, 0.5)), box((0, 1.6), (2.05, 2.12), (0, 1.1)), *legs(1.6, 2.05, 0.12, 0.08),
            box((0.12, 0.72), (1.6, 2), (0.5, 0.62)), box((0.88, 1.48), (1.6, 2), (0.5, 0.62))],
    "bookshelf": [box((0, 0.02), (0, 0.3), (0, 1.9)), box((0.88, 0.9), (0, 0.3), (0, 1.9)),
                  box((0, 0.9), (0.29, 0.3), (0, 1.9)),
                  *(box((0, 0.9), (0, 0.3), (z, z + 0.02)) for z in np.linspace(0, 1.88, 6))],
    "lamp": [turned([(0, 0), (0.1, 0), (0.1, 0.02), (0.015, 0.03), (0.015, 0.4)]), turned([(0.19, 0.32), (0.1, 0.55)])],
}  # fmt: skip


def mesh(name):
    """Vertices and triangles, wound to face outwards."""
    starts = np.cumsum([0] + [len(vertices) for vertices, _ in PARTS[name]])
    quads = np.concatenate([faces + start for (_, faces), start in zip(PARTS[name], starts, strict=False)])
    return np.concatenate([vertices for vertices, _ in PARTS[name]]), np.r_[quads[:, :3], quads[:, [0, 2, 3]]]


def save_off(path, vertices, triangles):
    rows = [" ".join(map(str, row)) for row in [*vertices.tolist(), *([3, *face] for face in triangles.tolist())]]
    path.write_text("\n".join(["OFF", f"{len(vertices)} {len(triangles)} 0", *rows]) + "\n")
    return path


def sample(vertices, triangles, count):
    random, corners = np.random.default_rng(0), vertices[triangles]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    chosen = corners[random.choice(len(corners), count, p=areas / areas.sum())]
    return np.einsum("nk,nkc->nc", random.dirichlet([1, 1, 1], count), chosen)
