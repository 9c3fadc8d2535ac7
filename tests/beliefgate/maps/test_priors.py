import os
import pickle

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from agent.settings import WorldSettings
from beliefgate.maps import load_world, read_matrix
from netem.inputs import InputError

VALUES = np.array([[0.5, 1.25, 0], [2, 8, 0.125]])


def prior_of(path, **keys):
    return load_world(WorldSettings(prior=path, **keys), 1)[1]["prior"]


@pytest.mark.parametrize(
    "text",
    [
        "0.5,1.25,0\n2,8,0.125\n",
        "\ufeff0.5,1.25,0\r\n2,8,0.125\r\n",
        "0,5;1,25;0\n2;8;0,125",
        "0.500;1.250;0.000;\n2.000;8.000;0.125;",
        "0.5 1.25 0\t\n2 8 0.125;",
        "0.5\t1.25\t0\r2\t8\t0.125\r",
        "5.0E-01 1.25  0\n 2 8 1.25e-1\n",
        '"0.5","1.25","0"\n"2","8","0.125"\n',
        "Prior 2024,,\n0.5,1.25,0\n2,8,0.125\n",
        "Lost hiker, day 2\n\nwest,middle,east\n0.5, 1.25, 0,\n,,,\n# the ridge\n2, 8, 0.125,\n\n",
    ],
)
def test_csv_as_people_save_it(tmp_path, text):
    (tmp_path / "P.CSV").write_bytes(text.encode())
    assert read_matrix(tmp_path / "P.CSV", "field").tolist() == VALUES.tolist()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"1,2\n3,nan", r"cell \[1, 1\] is NaN"),
        (b"1,inf\n3,4", r"cell \[0, 1\] is infinite"),
        (b"1,2\n-3,4", r"cell \[1, 0\] is negative"),
        (b"0,0\n0,0", "all zero"),
        (b"1,2\n\n3", "line 3 should have 2 values"),
        (b"1,2,\n3,4,5", "value 3 on line 1 is empty"),
        (b"1\t2\t\t\n3\t4\t5\t", "value 3 on line 1 is empty"),
        (b"1,\n3,4\n5,6", "value 2 on line 1 is empty"),
        (b"1,2\n3,4,5\n6,7,8", "line 1 should have 3 values"),
        (b"1,2\n3,4,5\n6,7", "line 2 should have 2 values"),
        (b"a,b,c\n5,2,\n3,4,", "column 3 has a name, 'c', but no values"),
        (b"5;1.200\n3;0,5", "'1.200' on line 1 may mark decimals or thousands"),
        (b"1,,2\n3,4,5", "value 2 on line 1 is empty"),
        (b"#DIV/0!,2\n3,4\n5,6", "value 1 on line 1 is '#DIV/0!'"),
        (b"NA,NA\n3,4\n5,6", "value 1 on line 1 is 'NA'"),
        (b"1,500;2\n3;4", "decimals or thousands"),
        (b",0,1\n0,0.5,1\n1,2,3", "column numbers"),
        (b"0,1\n0.5,1\n2,3", "column numbers"),
        (b"0,1,2,3\n7,0,9,4\n5,5,1,0", "column numbers"),
        (b'"","V1","V2"\n"1",1,2\n"2",3,4', "index column"),
        (b"id,a,b\n1,5,2\n2,3,4\n3,0,1", "row numbers"),
        (b"Row;Col;P\n0;0;0,1\n0;1;0,2\n1;0;0,3\n1;1;0,4", "lists places"),
        (b"x,2\n3,4\n5,6", "value 1 on line 1 is 'x'"),
        ("1,2\n3,4".encode("utf-16"), "not UTF-8"),
        (b"", "no line of numbers"),
    ],
)
def test_a_bad_csv_is_refused_by_name(tmp_path, content, cause):
    (tmp_path / "p.csv").write_bytes(content)
    with pytest.raises(InputError, match=rf"world.prior '.*p.csv': .*{cause}"):
        prior_of(tmp_path / "p.csv")


@pytest.mark.parametrize("scale", [1e-300, 1, 1e307])
def test_any_scale_gives_the_same_prior(tmp_path, scale):
    np.save(tmp_path / "p.npy", np.asfortranarray(VALUES * scale))
    assert prior_of(tmp_path / "p.npy") == pytest.approx(VALUES / 8)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_pickles_are_refused_and_never_run(tmp_path):
    trap = Trap(str(tmp_path / "sprung"))
    np.save(tmp_path / "objects.npy", np.array([[trap, trap]]))
    (tmp_path / "plain.npy").write_bytes(pickle.dumps(trap))
    for name in ("objects.npy", "plain.npy"):
        with pytest.raises(InputError, match=f"{name}.*pickle"):
            prior_of(tmp_path / name)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("shape", "kind", "cause"),
    [
        ((4,), "<f8", "two dimensions"),
        ((2, 2), "<c16", "complex128"),
        ((0, 3), "<f8", "no cells"),
        ((1000, 1000), "<f8", "cut short"),
        ((10**6, 10**6), "<f8", "past the limit"),
    ],
)
def test_an_npy_header_is_checked_before_memory_is_taken(tmp_path, shape, kind, cause):
    with (tmp_path / "p.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": kind, "fortran_order": False, "shape": shape})
        file.write(bytes(64))
    with pytest.raises(InputError, match=cause):
        prior_of(tmp_path / "p.npy")


@pytest.mark.parametrize("name", ["p.png", "p.pgm", "p.tiff"])
@pytest.mark.parametrize(("kind", "scale"), [(np.uint8, 16), (np.uint16, 8000)])
def test_a_brighter_pixel_is_likelier(tmp_path, name, kind, scale):
    Image.fromarray((VALUES * scale).astype(kind)).save(tmp_path / name)
    assert prior_of(tmp_path / name) == pytest.approx(VALUES / 8)


def test_grey_may_be_saved_as_rgb_but_colour_is_refused(tmp_path):
    image = Image.fromarray((VALUES * 16).astype(np.uint8)).convert("RGB")
    image.save(tmp_path / "grey.png")
    assert prior_of(tmp_path / "grey.png") == pytest.approx(VALUES / 8)
    image.putpixel((0, 0), (200, 0, 0))
    image.save(tmp_path / "colour.png")
    with pytest.raises(InputError, match="in colour"):
        prior_of(tmp_path / "colour.png")


def test_downsampling_keeps_the_mass_of_ragged_edges(tmp_path):
    np.save(tmp_path / "p.npy", np.ones((3, 5)))
    assert prior_of(tmp_path / "p.npy", downsample=2).tolist() == [[4, 4, 2], [2, 2, 1]]


def test_the_file_sets_the_size_and_another_is_refused(tmp_path):
    np.save(tmp_path / "p.npy", VALUES)
    assert load_world(WorldSettings(prior=tmp_path / "p.npy"), 1)[0] == (2, 3)
    assert prior_of(tmp_path / "p.npy", size=(2, 3)).shape == (2, 3)
    with pytest.raises(InputError, match=r"world.size is 100×100, but the shape of world.prior is 2×3"):
        prior_of(tmp_path / "p.npy", size=100)


def test_a_file_is_read_again_only_when_it_changes(tmp_path):
    np.save(tmp_path / "p.npy", VALUES)
    assert prior_of(tmp_path / "p.npy") is prior_of(tmp_path / "p.npy")
    np.save(tmp_path / "p.npy", np.ones((4, 4)))
    assert prior_of(tmp_path / "p.npy").shape == (4, 4)


def test_what_is_not_a_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe.csv")
    for name, cause in (("pipe.csv", "not a regular file"), ("none.csv", "No such file")):
        with pytest.raises(InputError, match=cause):
            prior_of(tmp_path / name)


@settings(derandomize=True, max_examples=300, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from(["npy", "png", "pgm", "csv"]), st.integers(0, 130), st.binary(max_size=4), st.booleans()
)
def test_a_damaged_file_is_read_or_refused_in_one_line(tmp_path_factory, suffix, place, damage, cut):
    path = tmp_path_factory.mktemp("damaged") / f"p.{suffix}"
    if suffix == "npy":
        np.save(path, VALUES)
    elif suffix == "csv":
        np.savetxt(path, VALUES, delimiter=",")
    else:
        Image.fromarray((VALUES * 16).astype(np.uint8)).save(path)
    whole = path.read_bytes()
    place %= len(whole)
    path.write_bytes(whole[:place] + damage + (b"" if cut else whole[place + len(damage) :]))
    try:
        prior = prior_of(path)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert prior.min() >= 0 and prior.max() == 1
