import cv2
import numpy as np

from pickapart.reports.validation.disagreements import _jpeg


def test_a_deep_picture_with_dead_columns_keeps_its_contrast():
    pixels = np.tile(np.linspace(30_000, 31_000, 320).astype(np.uint16), (240, 1))
    pixels[:, :3] = 0
    shown = cv2.imdecode(np.frombuffer(_jpeg(pixels, is_detail=False), np.uint8), cv2.IMREAD_GRAYSCALE)
    assert int(shown[20, -1]) - int(shown[20, 16]) > 128
