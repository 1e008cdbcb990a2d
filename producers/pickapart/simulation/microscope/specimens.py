"""What lies under the microscope, and how it is imaged."""

from dataclasses import dataclass

Range = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Specimen:
    """The recipe for a kind of field. Levels are 8-bit grey levels, and a share is the chance for each fiber.

    Each fiber or field draws its own value from a range. Clutter is counted per megapixel.
    """

    size: tuple[int, int] = (512, 512)
    """Columns and rows."""
    count: int = 8
    length_px: Range = (60, 400)
    diameter_px: Range = (3, 16)
    least_aspect: float = 5
    """The fewest diameters in a length."""

    curved: float = 0.15
    bend_px: Range = (120, 900)
    """A curved fiber's typical radius of curvature."""
    least_bend: float = 6
    """The least such radius, in diameters."""
    kinked: float = 0
    wavy: float = 0
    """The share whose course wriggles within a few widths, as a fibril's does."""
    looped: float = 0
    rings: float = 0
    """The share that is a closed loop."""
    level: float = 0
    """The share that runs along the rows or the columns."""
    pitch: float | None = None
    """Fills the field with parallel fibers this many diameters apart, whatever `count` is."""
    side_by_side: float = 0
    """The share that lies along an earlier fiber."""
    meeting: float = 0
    """The share that ends on an earlier fiber, or crosses it where the last one did."""
    frayed: float = 0
    """The share that peels off an earlier fiber at a shallow angle."""
    ribbons: float = 0
    """The share that is flat and twisted, like cotton."""
    rough: float = 0
    """The share with a ragged outline, frayed ends and attached particles."""

    ground: Range = (30, 60)
    mottle: Range = (0.002, 0.04)
    """The ground's texture, as a share of its level."""
    contrast: Range = (70, 170)
    """The level of a fiber's brightest part above the ground."""
    core: Range = (0.7, 1)
    """The contrast of a fiber's middle, as a share of its rim's."""
    shaded: Range = (0, 0.1)
    """How much of its contrast the side that faces away from the detector loses."""
    glow: Range = (0, 0)
    """The halo beside a lit rim, as a share of that rim's contrast."""
    shadow: Range = (0, 0)
    """The share of the light that a fiber takes from what lies behind it."""
    depth: float = 0
    """The share of its contrast that the lowest fiber loses."""
    dark_fibers: bool = False
    """Reverses the picture."""
    plainness: Range | None = None
    """In place of the electron microscope's lighting, draws any cross-section, this many times barely plain."""
    contrary: float = 0
    """The share of such fibers whose contrast is reversed."""
    variety: Range = (0, 0.6)
    """The spread of the log of their contrasts."""
    spindles: float = 0
    """The share of them that thins and fades towards both ends."""
    bundles: float = 0
    """The share of them that is grooved along its length, and has crumbs on it."""

    backdrops: tuple[str, ...] = ()
    """Names from `backdrops.BACKDROPS`, the lowest first."""
    backdrop_contrast: Range = (10, 110)
    particles: float = 30
    particle_px: Range = (3, 20)
    """A loose particle's radius."""
    specks: float = 0
    pores: float = 0
    craters: float = 0
    scratches: float = 0
    smears: float = 0
    plates: float = 0
    """Large flat objects with bright edges, such as electrodes."""
    fiducials: float = 0
    """Stubby angles, tees and crosses, such as lithography leaves."""
    marks: int = 0
    """How many labels, scale bars and faulty scan lines the picture has."""

    blur_px: Range = (0.6, 1)
    noise: Range = (4, 7)
    scan_lines: Range = (0, 1.5)
    bits: int = 8
    """1 to 16. Up to 8 give uint8 pixels, and more give uint16."""


SPECIMENS = {
    "glass": Specimen(),
    "filter": Specimen(
        size=(1024, 768), count=20, length_px=(50, 600), diameter_px=(1.5, 16), curved=0.4, side_by_side=0.15,
        meeting=0.1, contrast=(45, 170), pores=1000, noise=(7, 11),
    ),
    "textile": Specimen(
        count=6, length_px=(120, 900), diameter_px=(6, 19), curved=0.95, bend_px=(70, 500), kinked=0.25, looped=0.04,
        side_by_side=0.08, meeting=0.1, ribbons=0.35, rough=0.3, ground=(50, 75), contrast=(70, 220), core=(0, 0.3),
        shaded=(0.5, 0.95), glow=(0.05, 0.4), shadow=(0.03, 0.25), depth=0.45, particles=22, specks=120, craters=3,
        scratches=4, smears=3, blur_px=(0.4, 0.8), noise=(1.2, 3), scan_lines=(0, 0.3),
    ),
    "nanowires": Specimen(
        size=(1024, 768), count=10, length_px=(40, 160), diameter_px=(3, 6), curved=0.3, bend_px=(400, 2000),
        side_by_side=0.1, meeting=0.2, ground=(85, 110), contrast=(35, 110), core=(0.6, 1.2), shadow=(0, 0.1),
        particles=4, specks=60, plates=3, blur_px=(0.5, 0.9), noise=(2, 4), scan_lines=(0, 0.3),
    ),
    "wires": Specimen(
        size=(1024, 768), count=16, length_px=(1500, 2500), diameter_px=(44, 46), curved=1, bend_px=(300, 2000),
        side_by_side=0.1, rough=0.25, ground=(55, 80), contrast=(60, 100), core=(0.5, 0.8), shaded=(0.1, 0.5),
        shadow=(0.05, 0.25), depth=0.7, particles=15, scratches=5, noise=(2, 4), scan_lines=(0, 0.3),
    ),
    "anything": Specimen(
        count=9, length_px=(30, 450), diameter_px=(2.5, 14), least_aspect=3.5, curved=0.6, bend_px=(60, 900),
        ground=(100, 150), plainness=(1.5, 8), contrary=0.3, backdrops=("clouds", "stains", "dust"),
        backdrop_contrast=(8, 50), particles=10, noise=(1, 6),
    ),
    "mat": Specimen(
        size=(768, 576), count=90, length_px=(1200, 1600), diameter_px=(9, 22), curved=0.8, bend_px=(300, 2000),
        side_by_side=0.1, ground=(40, 70), contrast=(120, 160), core=(0.65, 0.9), shaded=(0, 0.3), shadow=(0.05, 0.3),
        depth=0.7, particles=0, noise=(3, 6),
    ),
}  # fmt: skip
