"""Fourteen tools and parts, 70 to 250 px long. Each is its outline, then its holes.

One that has a mirror symmetry has it about the x axis.
"""

from typing import NamedTuple

import numpy as np

from pickapart.simulation.belt.drafting import arc, bend, circle, join, mirrored, polygon, repeated


class Design(NamedTuple):
    rings: list[np.ndarray]
    symmetry: int = 1
    mirrored: bool = False


def spanner() -> Design:
    jaw = join(arc(90, 0, 28, -160, -12), bend((91, -13), (73, -5), (85, 12)), arc(90, 0, 28, 42, 160))
    return Design([join(arc(-92, 0, 21, 25, 335), jaw), polygon(-92, 0, 12, 6)])


def hammer() -> Design:
    claw = join(bend((88, -12), (92, -38), (76, -62)), bend((76, -62), (116, -40), (116, -4)))
    face = join((116, 16), (111, 22), (111, 30), (117, 33), (117, 48), (87, 48), (87, 33), (93, 30), (93, 22), (88, 16))
    grip = join((88, 7), (-20, 7), (-26, 12), bend((-26, 12), (-70, 8), (-112, 14)), (-118, 8), (-118, -8))
    return Design([join(claw, face, grip, bend((-112, -14), (-70, -8), (-26, -12)), (-20, -7), (88, -7))])


def screwdriver() -> Design:
    handle = join(arc(-92, 0, 17, 180, 90), (-36, 17), bend((-36, 17), (-24, 4), (-12, 16)), (-5, 16), (-5, 5))
    return Design([mirrored(handle, (78, 5), (90, 10), (112, 6))], mirrored=True)


def pliers() -> Design:
    handle = join(bend((22, 0), (-36, 38), (-102, 27)), (-108, 32), bend((-104, 40), (-30, 52), (30, 14)))
    jaw = join(bend((30, 14), (48, 28), (66, 20)), (104, 12), (104, 6), (62, 0))
    return Design([mirrored(handle, jaw)], mirrored=True)


def key() -> Design:
    bits = join((72, 3), (62, 13), (54, 4), (45, 14), (37, 7), (30, 7), (22, 15), (13, 5), (4, 14), (-8, 14), (-8, 19))
    return Design([join(arc(-44, 0, 31, 38, 322), (-8, -19), (-8, -11), (64, -11), (72, -4), bits), circle(-58, 0, 8)])


def hex_key() -> Design:
    outer, inner = arc(60, 18, 26, -90, 0), arc(60, 18, 11, 0, -90)
    return Design([join((-96, -8), outer, (86, 66), (71, 66), inner, (-96, 7))])


def bracket() -> Design:
    outline = join((0, 0), (118, 0), arc(118, 16, 16, -90, 90), (54, 32), (32, 54), (32, 84), (22, 94), (0, 94))
    return Design([outline, circle(116, 16, 7), circle(70, 16, 6), circle(16, 74, 7)])


def clamp() -> Design:
    back = join(arc(-42, -26, 26, 180, 270), arc(36, -26, 26, 270, 360), (62, 14), (88, 14), (88, -6), (98, -6))
    screw = join((98, 48), (88, 48), (88, 27), (62, 27), (62, 36), (40, 36), (40, 27), (12, 27), (4, 33), (4, 8))
    throat = join((12, 14), (40, 14), arc(30, -22, 10, 0, -90), arc(-38, -22, 10, -90, -180), (-48, 8), (-38, 8))
    return Design([join(back, screw, throat, (-38, 33), (-58, 33), (-68, 22))])


def hook() -> Design:
    bow = join(arc(36, 4, 46, -105, 140), (-6, 12), arc(36, 4, 26, 125, -115))
    shank = join(
        bend((25, -19.6), (8, -6), (-14, 7)), arc(-58, 0, 22, 22, 335), bend((-20, -11), (2, -34), (24, -40.4))
    )
    return Design([join(bow, shank), circle(-58, 0, 10)])


def saw() -> Design:
    teeth = [point for x in range(120, -40, -16) for point in ((x, 12 + (120 - x) / 8), (x - 4, 22 + (120 - x) / 8))]
    handle = join(
        (-44, 32), (-66, 40), bend((-66, 40), (-96, 34), (-118, 44)), bend((-118, 44), (-100, 4), (-112, -26))
    )
    grip = join(arc(-76, -2, 10, 180, 360), arc(-80, 14, 10, 0, 180))
    return Design([join((126, -12), teeth, handle, (-60, -30), (-44, -20)), grip])


def link() -> Design:
    end = join(arc(44, 0, 26, -115, 115), bend((33, 23.6), (0, 6), (-33, 23.6)))
    return Design([repeated(end, 2), circle(44, 0, 11), circle(-44, 0, 11)], symmetry=2, mirrored=True)


def nut() -> Design:
    return Design([polygon(0, 0, 42, 6), circle(0, 0, 20)], symmetry=6, mirrored=True)


def gear() -> Design:
    tooth = join(arc(0, 0, 44, -15, -9), arc(0, 0, 57, -4.5, 4.5), arc(0, 0, 44, 9, 15))
    return Design([repeated(tooth, 12), circle(0, 0, 16)], symmetry=12, mirrored=True)


def washer() -> Design:
    return Design([circle(0, 0, 35), circle(0, 0, 15)], symmetry=0, mirrored=True)


TOOLS = (spanner, hammer, pliers, key, bracket, gear, washer, screwdriver, clamp, hook, link, nut, hex_key, saw)
