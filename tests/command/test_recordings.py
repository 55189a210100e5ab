"""ROS recordings, against the mcap and rosbags packages."""

import io
import json
import shutil
import sqlite3

import bags
import numpy as np
import pytest
import yaml
from harness import assert_same_boxes, assert_same_fields, attempt, fields_of, info, read, refused, run
from mcap.reader import make_reader
from mcap_ros1.decoder import DecoderFactory
from point_files import named

LAYOUT = {
    "names": ["x", "y", "z", "ring", "time"],
    "formats": ["f4", "f4", "f4", "u2", "f8"],
    "offsets": [0, 4, 8, 16, 18],
    "itemsize": 29,
}


def clouds(count, points=700):
    arrays = [np.zeros(points + index, LAYOUT) for index in range(count)]
    for index, array in enumerate(arrays):
        for name in array.dtype.names:
            array[name] = np.random.default_rng([index, ord(name[0])]).uniform(1, 60, len(array))
    return arrays


def convert_all(path, scratch, *options):
    shutil.rmtree(scratch / "frames", ignore_errors=True)
    done = attempt("convert", *options, path, scratch / "frames/{}.npy")
    return done, [fields_of(np.load(frame)) for frame in sorted(scratch.glob("frames/*"))]


def assert_holds(path, scratch, arrays, *options, failure=None):
    done, frames = convert_all(path, scratch, *options)
    assert done.returncode == bool(failure), done.stderr
    assert (failure or "") in done.stderr
    assert len(frames) == len(arrays)
    for got, want in zip(frames, arrays, strict=True):
        assert_same_fields(got, fields_of(want))


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "ZSTD"},
        {"compression": "LZ4", "ros1": True},
        {"compression": "NONE", "chunk_size": 1 << 20},
        {"use_chunking": False},
        {"repeat_channels": False, "repeat_schemas": False},
    ],
)
def test_mcap(tmp_path, options):
    bags.save_mcap(tmp_path / "a.mcap", clouds(5), **options)
    assert_holds(tmp_path / "a.mcap", tmp_path, clouds(5))
    about = info(tmp_path / "a.mcap")
    assert (about["frames"], about["topics"], about["points"]) == (5, ["/points"], 3510)
    assert (about["first_stamp_ns"], about["last_stamp_ns"]) == (bags.stamp_of(0), bags.stamp_of(4))


@pytest.mark.parametrize(
    ("storage", "compression"), [("SQLITE3", None), ("SQLITE3", "MESSAGE"), ("MCAP", None), ("MCAP", "MESSAGE")]
)
def test_bags_that_rosbags_writes(tmp_path, storage, compression):
    name = bags.save_bag(tmp_path / "bag", clouds(4), storage, compression).name
    part = (tmp_path / "bag").rename(tmp_path / "my bag?#%1.v2") / name
    for path in (part, part.parent):
        assert_holds(path, tmp_path, clouds(4))
    assert len(list(part.parent.iterdir())) == 2


def test_a_bag_compressed_as_a_whole_says_how_to_unpack_it(tmp_path):
    refused("info", bags.save_bag(tmp_path / "bag", clouds(1), compression="FILE").parent, naming="zstd -d")


@pytest.mark.parametrize("suffix", ["mcap", "db3"])
def test_a_bag_split_into_several_files(tmp_path, suffix):
    arrays, folder = clouds(12, 20), tmp_path / "drive"
    folder.mkdir()
    names = [f"drive_{index}.{suffix}" for index in range(12)]
    for index, name in enumerate(names):
        storage = {"mcap": "MCAP", "db3": "SQLITE3"}[suffix]
        bags.save_bag(tmp_path / f"part{index}", [arrays[index]], storage, first=index).rename(folder / name)
    assert_holds(folder, tmp_path, arrays)
    assert info(folder)["frames"] == 12
    (folder / "metadata.yaml").write_text(
        yaml.safe_dump({"rosbag2_bagfile_information": {"relative_file_paths": names}})
    )
    (folder / names[3]).unlink()
    assert_holds(folder, tmp_path, arrays[:3] + arrays[4:], failure=f"{names[3]}: cannot open")


def test_topics(tmp_path):
    path = tmp_path / "a.mcap"
    bags.save_mcap(path, clouds(4), topics=("/left", "/right"))
    refused("info", path, naming="choose one with --topic: /left, /right")
    refused("info", "--topic", "/camera", path, naming="no PointCloud2 topic /camera")
    assert_holds(path, tmp_path, clouds(4)[1::2], "--topic", "right")
    bags.save_mcap(path, [], topics=())
    refused("info", path, naming="no topic of type PointCloud2")


@pytest.mark.parametrize("options", [{"compression": "NONE", "chunk_size": 1 << 22}, {"use_chunking": False}])
@pytest.mark.parametrize("zeros", [False, True])
def test_a_cut_off_mcap_yields_each_whole_frame(tmp_path, options, zeros):
    path, arrays = tmp_path / "a.mcap", clouds(5)
    bags.save_mcap(path, arrays, **options)
    whole = path.read_bytes()
    end = whole.index(arrays[3].tobytes()) + arrays[3].nbytes + 1
    for length, frames in ((end - 30, 3), (end, 4)):
        path.write_bytes(whole[:length] + bytes(5000 * (zeros and frames == 4)))
        assert_holds(path, tmp_path, arrays[:frames], failure="cut off")


@pytest.mark.parametrize("kind", ["ZSTD", "LZ4", "db3"])
def test_a_recording_cut_anywhere_yields_only_whole_frames(tmp_path, kind):
    arrays = clouds(8, 5000)
    path = bags.save_bag(tmp_path / "bag", arrays) if kind == "db3" else tmp_path / "a.mcap"
    if kind != "db3":
        bags.save_mcap(path, arrays, kind, chunk_size=1 << 20)
    whole, counts = path.read_bytes(), []
    ends_of_frames = [whole.find(array.tobytes()[-40:]) + 20 for array in arrays[3:7] if kind == "db3"]
    for length in sorted([len(whole) * tenth // 10 for tenth in range(4, 10)] + ends_of_frames):
        path.write_bytes(whole[:length])
        counts.append(len(convert_all(path, tmp_path)[1]))
        assert_holds(path, tmp_path, arrays[: counts[-1]], failure="cut off")
    assert counts == sorted(counts)
    assert counts[0] >= 1
    assert 6 <= counts[-1] < 8


def test_frames_in_a_write_ahead_log_are_read(tmp_path):
    part, arrays = bags.save_bag(tmp_path / "bag", clouds(1)), clouds(2)
    recorder = sqlite3.connect(part, isolation_level=None)
    recorder.execute("PRAGMA journal_mode = WAL")
    data = bytes(bags.ROS2.serialize_cdr(bags.message(arrays[1]), bags.CLOUD))
    recorder.execute("INSERT INTO messages (topic_id, timestamp, data) VALUES (2, ?, ?)", (bags.stamp_of(1), data))
    shutil.copytree(part.parent, tmp_path / "crashed")
    recorder.close()
    assert_holds(tmp_path / "crashed", tmp_path, arrays)


def test_a_damaged_chunk_is_reported_and_the_rest_is_read(tmp_path):
    path, arrays = tmp_path / "a.mcap", clouds(4, 2000)
    bags.save_mcap(path, arrays, "NONE")
    content = bytearray(path.read_bytes())
    content[content.index(arrays[0].tobytes()) + 5] ^= 1
    path.write_bytes(content)
    assert_holds(path, tmp_path, arrays[1:], failure="checksum")


@pytest.mark.parametrize("little_endian", [True, False])
def test_byte_orders_and_padded_rows(tmp_path, little_endian):
    array = clouds(1)[0]
    cloud = bags.message(array.astype(array.dtype.newbyteorder(">")), height=7, row_padding=3)
    (tmp_path / "a.cdr").write_bytes(bags.ROS2.serialize_cdr(cloud, bags.CLOUD, little_endian=little_endian))
    assert_same_fields(read(tmp_path / "a.cdr", tmp_path), fields_of(array))
    cloud.point_step = 20
    (tmp_path / "a.cdr").write_bytes(bags.ROS2.serialize_cdr(cloud, bags.CLOUD))
    refused("info", tmp_path / "a.cdr", naming="time at offset 18 does not fit")


def test_frames_carry_their_stamps_and_share_one_intensity_range(case):
    bright, dark = named(case.points * np.float32([1, 1, 1, 255])), named(case.points)
    bags.save_mcap(case.folder / "a.mcap", [dark[:0], bright, dark])
    frames = case.detect(case.folder / "a.mcap")
    assert [(f["frame"], f["stamp_ns"], f["frame_id"]) for f in frames] == [
        (i, bags.stamp_of(i), "lidar") for i in range(3)
    ]
    assert [frame["intensity_range"] for frame in frames] == [None, [0, 255], [0, 255]]
    assert_same_boxes(frames[1]["boxes"], case.expected)
    bags.save_mcap(case.folder / "a.mcap", [dark, bright, dark])
    done = attempt("detect", *case.args, "--format", "jsonl", case.folder / "a.mcap", case.scan)
    assert "frame 1 leaves the intensity range 0-1" in done.stderr
    assert [json.loads(line).get("frame") for line in done.stdout.splitlines()] == [0, None]


def test_calibrated_reflectivity_serves_where_intensity_has_no_known_range(case):
    def save(*columns, names):
        array = named(np.c_[(case.points[:, :3], *columns)].astype("f"), ["x", "y", "z", *names])
        bags.save_mcap(case.folder / "a.mcap", [array, array])
        return case.folder / "a.mcap"

    unit = case.points[:, 3]
    for columns, names in (
        ((9000 - unit, unit * 255), ["intensity", "reflectivity"]),
        ((unit * 255,), ["Reflectivity"]),
    ):
        for frame in case.detect(save(*columns, names=names)):
            assert frame["intensity_field"] == "reflectivity"
            assert_same_boxes(frame["boxes"], case.expected)
    refused(
        "detect",
        *case.args,
        save(unit * 845, unit * 6871, names=["intensity", "reflectivity"]),
        naming="--intensity-range",
    )
    refused("detect", *case.args, save(names=[]), naming="intensity is needed")
    (dark,) = case.detect(case.save_scan("dark.bin", case.points * [1, 1, 1, 0]))
    assert case.detect("--no-intensity", save(names=[]))[0]["boxes"] == dark["boxes"]


def test_choosing_one_frame(tmp_path):
    bags.save_mcap(tmp_path / "a.mcap", clouds(3))
    refused("convert", tmp_path / "a.mcap", tmp_path / "one.pcd", naming="--frame", status=2)
    refused("convert", "--frame", 3, tmp_path / "a.mcap", tmp_path / "one.pcd", naming="no such --frame")
    assert not (tmp_path / "one.pcd").exists()
    run("convert", "--frame", 2, tmp_path / "a.mcap", tmp_path / "one.pcd")
    assert_same_fields(read(tmp_path / "one.pcd", tmp_path), fields_of(clouds(3)[2]))


def test_real_recordings(shared, tmp_path):
    with open(shared / "scans/ouster_ros1.mcap", "rb") as stream:
        reader = make_reader(stream, decoder_factories=[DecoderFactory()])
        messages = [found.decoded_message for found in reader.iter_decoded_messages(["/os1_cloud_node/points"])]
    assert_holds(shared / "scans/ouster_ros1.mcap", tmp_path, [bags.array_of(message) for message in messages])
    assert info(shared / "scans/ouster_ros1.mcap")["last_stamp_ns"] == messages[-1].header.stamp.to_nsec()
    path = shared / "scans/pointcloud2_ros2.cdr"
    assert_holds(path, tmp_path, [bags.array_of(bags.ROS2.deserialize_cdr(path.read_bytes(), bags.CLOUD))])


@pytest.mark.parametrize("opcode", [0x46, 0x0F, 0x02])
def test_a_chunk_with_a_damaged_opcode_is_not_passed_over_silently(tmp_path, opcode):
    path, arrays = tmp_path / "a.mcap", clouds(4, 2000)
    bags.save_mcap(path, arrays)
    content = bytearray(path.read_bytes())
    content[make_reader(io.BytesIO(content)).get_summary().chunk_indexes[0].chunk_start_offset] = opcode
    path.write_bytes(content)
    assert_holds(path, tmp_path, arrays[1:], failure="damaged")


def test_a_topic_without_frames_is_reported(case):
    bags.save_mcap(case.folder / "a.mcap", [])
    refused("detect", *case.args, case.folder / "a.mcap", naming="no frames")
    assert info(case.folder / "a.mcap")["frames"] == 0
