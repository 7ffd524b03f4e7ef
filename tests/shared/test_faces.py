import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as cases
from hypothesis import strategies as st
from PIL import Image, ImageOps
from skimage.data import astronaut

from mirepoix.errors import PreconditionError
from mirepoix.senses.faces import find_faces, key_frames, overlap
from mirepoix.weights import Weights

PORTRAIT = Image.fromarray(astronaut()).crop((100, 0, 360, 260))
FACE = (77, 68, 172, 163)


def test_a_colour_photo_gives_one_crop_like_the_training_faces():
    (face,) = find_faces(PORTRAIT)
    assert overlap(face.box, FACE) > 0.6
    assert (face.picture.size, face.picture.mode) == ((48, 48), "RGB")
    assert np.ptp(np.asarray(face.picture), axis=2).max() == 0


def test_faces_come_largest_first_and_in_the_frames_own_pixels():
    frame = Image.new("RGB", (1600, 960), "tan")
    frame.paste(PORTRAIT.resize((390, 390)), (0, 0))
    frame.paste(ImageOps.mirror(PORTRAIT).resize((780, 780)), (800, 100))
    near, far = find_faces(frame)
    assert overlap(near.box, (1064, 304, 1349, 589)) > 0.6
    assert overlap(far.box, tuple(round(1.5 * each) for each in FACE)) > 0.6


def test_a_cropped_face_is_kept_as_it_is_and_a_blank_square_is_none(data):
    for file in sorted(data.glob("faces/val/*/00[0-3].jpg")):
        picture = Image.open(file).convert("RGB")
        (face,) = find_faces(picture)
        assert face.picture.tobytes() == picture.tobytes()
    assert not find_faces(Image.new("RGB", (48, 48), "grey"))


def test_dishes_have_no_face_at_any_size(data):
    photos = [Image.open(each) for each in sorted(data.glob("dishes-chinese/val/*/*"))[::10]]
    photos += [Image.open(each) for each in sorted(data.glob("photos-full-size/*"))[:3]]
    assert len(photos) > 20
    for photo in (each.convert("RGB") for each in photos):
        assert not find_faces(photo)
        assert not find_faces(photo.resize((48, 48)))


@cases(max_examples=20)
@given(st.integers(1, 700), st.integers(1, 120), st.booleans())
def test_noise_of_any_shape_has_no_face(length, breadth, upright):
    shape = (length, breadth, 3) if upright else (breadth, length, 3)
    pixels = np.random.default_rng(length).integers(256, size=shape, dtype=np.uint8)
    assert not find_faces(Image.fromarray(pixels))


def test_the_check_follows_the_licence_setting():
    with pytest.raises(PreconditionError, match=r"face-finder.*non-commercial"):
        find_faces(PORTRAIT, Weights(non_commercial=False))


def test_a_key_frame_differs_from_the_last_one_by_more_than_ten():
    levels = (100, 106, 110, 111, 115, 100, 100)
    frames = [(at, Image.new("RGB", (9 + at, 9), (level,) * 3)) for at, level in enumerate(levels)]
    assert [at for at, _ in key_frames(frames)] == [0, 3, 5]
