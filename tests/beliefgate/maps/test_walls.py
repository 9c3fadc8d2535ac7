import numpy as np
import pytest
from PIL import Image

from agent.settings import WorldSettings
from beliefgate.maps import load_world
from netem.inputs import InputError

FLOOR = "type octile\nheight 3\nwidth 6\nmap\n.G.@..\n.T.@..\nS..W@@\n"
LEFT_ROOM = [[1, 1, 1, 0, 0, 0], [1, 0, 1, 0, 0, 0], [1, 1, 1, 0, 0, 0]]
RIGHT_ROOM = [[0, 0, 0, 0, 1, 1], [0, 0, 0, 0, 1, 1], [0, 0, 0, 0, 0, 0]]


@pytest.fixture
def load(tmp_path):
    """Loads a world whose files are given by their text."""

    def load(agents=2, **keys):
        for key, name in (("obstacles", "floor.map"), ("prior", "prior.csv"), ("track", "track.csv")):
            if key in keys:
                (tmp_path / name).write_bytes(keys[key].encode())
                keys[key] = tmp_path / name
        return load_world(WorldSettings(**keys), agents)[1]

    return load


@pytest.mark.parametrize(
    "text", [FLOOR, "\ufeff" + FLOOR.replace("\n", " \r\n\r\n"), FLOOR.swapcase().strip()]
)
def test_a_movingai_map_keeps_its_largest_region(load, text):
    assert load(obstacles=text)["free"].tolist() == LEFT_ROOM


def test_given_cells_or_the_prior_choose_the_region(load):
    assert load(obstacles=FLOOR, last_seen=(0, 5))["free"].tolist() == RIGHT_ROOM
    files = load(obstacles=FLOOR, prior="1,0,0,9,9,0\n0,0,0,0,0,0\n0,0,0,0,0,0")
    assert files["free"].tolist() == RIGHT_ROOM
    assert np.argwhere(files["prior"]).tolist() == [[0, 4]]


def test_rooms_that_touch_at_a_corner_are_not_joined(load):
    assert load(obstacles="height 2\nwidth 5\nmap\n...@@\n@@@..")["free"].sum() == 3


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"obstacles": FLOOR.replace("height 3", "height 4")}, "3 rows, but the height is 4"),
        ({"obstacles": FLOOR.replace(".T.@..", ".T.@.")}, "line 6 has 5 cells"),
        ({"obstacles": FLOOR.replace("T", "#")}, "line 6 has '#'"),
        ({"obstacles": FLOOR.replace("width 6", "width 999999999")}, "past the limit"),
        ({"obstacles": "height 1\nwidth 2\nmap\n@@"}, "no open cell"),
        ({"prior": "1,2\n3,4"}, "its shape is 3×6, but world.prior's is 2×2"),
        ({"prior": "0,0,0,1,0,0\n" * 3}, "all zero on the cells"),
        ({"starts": [(0, 0)]}, "1 cells, but there are 2 agents"),
        ({"starts": [(0, 0), (1, 1)]}, r"starts\[1\] is \[1, 1\], which is a wall"),
        ({"starts": [(0, 0), (0, 5)]}, r"starts\[1\] is \[0, 5\], which walls cut off"),
        ({"last_seen": (3, 0)}, "outside the 3×6 grid"),
        ({"agents": 8}, "8 open cells, too few for 8 agents"),
        ({"track": "row,col\n0,1\n1,1"}, r"\[1, 1\] on line 3 is in a wall"),
        ({"track": "row,col\n0,1\n1,2"}, r"\[1, 2\] on line 3 is cut off from \[0, 1\]"),
        ({"track": "row,col\n1,0\n1,2"}, "cut off"),
        ({"track": "row,col\n0,0\n\n0,6"}, "line 4 is outside"),
        ({"track": "row,col\n0,0.5"}, "whole numbers"),
        ({"track": "row,col\n#REF!,0\n0,0"}, "#REF!"),
        ({"track": "0,0\n0,1"}, "no header"),
    ],
)
def test_a_world_that_does_not_fit_is_refused(load, keys, cause):
    with pytest.raises(InputError, match=cause):
        load(**{"obstacles": FLOOR} | keys)


@pytest.mark.parametrize(
    "text",
    [
        "row,col\n0,0\n0,2\n1,2\n",
        "\ufeffWalk 7\r\n\r\nRow;COL\r\n0;0\r\n;\r\n0,0;2,0\r\n1;2",
        'time,"col","row"\n09:00,0,0\n09:01,2,0\n09:02,2,1\n',
    ],
)
def test_a_track_as_people_save_it(load, text):
    assert load(obstacles=FLOOR, track=text)["track"].tolist() == [0, 2, 8]


def test_without_walls_a_track_may_jump(load):
    assert load(track="row,col\n0,0\n99,99")["track"].tolist() == [0, 9999]


def test_a_coarse_cell_is_open_only_if_all_of_it_is(load):
    free = load(obstacles="height 4\nwidth 4\nmap\n....\n....\n....\n...@", downsample=2)["free"]
    assert free.tolist() == [[1, 1], [1, 0]]


def ros_map(folder, pixels, image="m.pgm", **keys):
    Image.fromarray(np.array(pixels, np.uint8)).save(folder / image)
    keys = {"resolution": 0.05, "origin": [0, 0, 0], "occupied_thresh": 0.65, "free_thresh": 0.196} | keys
    (folder / "m.yaml").write_text(
        "".join(f"{key}: {value}\n" for key, value in {"image": image, **keys}.items())
    )
    return WorldSettings(obstacles=folder / "m.yaml")


@pytest.mark.parametrize(
    ("pixels", "keys"),
    [
        ([[254, 254, 205], [254, 0, 100]], {"negate": 0}),
        ([[254, 254, 205], [200, 0, 100]], {"negate": "false", "free_thresh": 0.25, "mode": "Trinary"}),
        ([[1, 1, 50], [1, 255, 155]], {"negate": 1, "image": "m.png"}),
        ([[0, 10, 255], [0, 100, 50]], {"mode": "raw"}),
        (
            [[(254, 255), (254, 255), (254, 0)], [(254, 255), (0, 255), (99, 255)]],
            {"mode": "scale", "image": "m.png"},
        ),
    ],
)
def test_only_the_free_cells_of_a_ros_map_are_open(tmp_path, pixels, keys):
    assert load_world(ros_map(tmp_path, pixels, **keys), 1)[1]["free"].tolist() == [[1, 1, 0], [1, 0, 0]]


def test_a_ros_map_is_read_again_when_its_image_changes(tmp_path):
    world = ros_map(tmp_path, [[254, 254]])
    assert load_world(world, 1)[0] == (1, 2)
    Image.new("L", (3, 3), 254).save(tmp_path / "m.pgm")
    assert load_world(world, 1)[0] == (3, 3)
    (tmp_path / "m.pgm").unlink()
    with pytest.raises(InputError, match=r"m\.pgm.*No such file"):
        load_world(world, 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image: m.pgm", "free_thresh: field required"),
        ("image: [", "not valid YAML"),
        ("[" * 600, "not valid YAML"),
        ("- 1", "not a ROS map"),
        ("image: !!python/object/apply:os.getcwd []", "image: input should be a valid string"),
    ],
    ids=range(5),
)
def test_bad_yaml_is_refused(tmp_path, text, cause):
    (tmp_path / "m.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_world(WorldSettings(obstacles=tmp_path / "m.yaml"), 1)
