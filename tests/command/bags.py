"""ROS recordings for the tests, written with the mcap and rosbags packages."""

import numpy as np
from mcap.writer import CompressionType, Writer
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore

ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_HUMBLE)
CLOUD = "sensor_msgs/msg/PointCloud2"
DATATYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"]
FIRST_STAMP = 1_700_000_000_123_456_789


def stamp_of(index):
    return FIRST_STAMP + index * 100_000_000


def message(array, index=0, store=ROS2, height=1, row_padding=0, frame_id="lidar"):
    types = store.types
    stamp = types["builtin_interfaces/msg/Time"](*divmod(stamp_of(index), 10**9))
    header = types["std_msgs/msg/Header"](*([index] if store is ROS1 else []), stamp, frame_id)
    fields = [
        types["sensor_msgs/msg/PointField"](name, offset, DATATYPES.index(kind.str[1:]) + 1, 1)
        for name, (kind, offset) in array.dtype.fields.items()
    ]
    rows = np.pad(array.view("u1").reshape(height, -1), ((0, 0), (0, row_padding)))
    big_endian = array.dtype["x"].byteorder == ">"
    layout = big_endian, array.itemsize, rows.shape[1], rows.ravel(), False
    return types[CLOUD](header, height, len(array) // height, fields, *layout)


def array_of(cloud):
    """The points of a message that one of the packages has decoded."""
    names, offsets = [field.name for field in cloud.fields], [field.offset for field in cloud.fields]
    formats = [DATATYPES[field.datatype - 1] for field in cloud.fields]
    return np.frombuffer(
        cloud.data, {"names": names, "offsets": offsets, "formats": formats, "itemsize": cloud.point_step}
    )


def save_mcap(path, arrays, compression="ZSTD", ros1=False, topics=("/points",), first=0, **options):
    """Each cloud follows a message of another type."""
    with open(path, "wb") as stream:
        writer = Writer(stream, compression=CompressionType[compression], **{"chunk_size": 30000} | options)
        writer.start("ros1" if ros1 else "ros2")
        encoding, name = ("ros1", "sensor_msgs/PointCloud2") if ros1 else ("cdr", CLOUD)
        other = writer.register_channel("/camera", encoding, writer.register_schema("sensor_msgs/msg/Image", "", b""))
        schema = writer.register_schema(name, "ros1msg" if ros1 else "ros2msg", b"")
        channels = [writer.register_channel(topic, encoding, schema) for topic in topics]
        for index, array in enumerate(arrays, first):
            writer.add_message(other, stamp_of(index), bytes(40000 * (index % 2)), 0)
            cloud = message(array, index, ROS1 if ros1 else ROS2)
            data = ROS1.serialize_ros1(cloud, CLOUD) if ros1 else ROS2.serialize_cdr(cloud, CLOUD)
            writer.add_message(channels[index % len(channels)], stamp_of(index), bytes(data), 0)
        writer.finish()


def save_bag(folder, arrays, storage="SQLITE3", compression=None, first=0):
    writer = rosbag2.Writer(folder, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        other = writer.add_connection("/chatter", "std_msgs/msg/Empty", typestore=ROS2)
        points = writer.add_connection("/points", CLOUD, typestore=ROS2)
        for index, array in enumerate(arrays, first):
            writer.write(other, stamp_of(index), b"\0\1\0\0\0")
            writer.write(points, stamp_of(index), ROS2.serialize_cdr(message(array, index), CLOUD))
    return next(path for path in folder.iterdir() if path.name != "metadata.yaml")
