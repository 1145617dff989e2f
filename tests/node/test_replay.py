from rclpy.serialization import serialize_message
from rosbags.rosbag2 import Reader, Writer

from helpers import comparable, evaluate, sesame
from live import running
from sesame_ros.data.bag_files import ANSWER, QUERY, typestore
from sesame_ros.msg import Query


def test_a_bag_played_to_the_node_scores_as_its_folder(trained, shapes_data, tmp_path):
    bag, recorded = tmp_path / "bag", tmp_path / "recorded"
    sesame("bag", shapes_data, "--split", "train", "--out", bag)
    with (
        running(tmp_path, model=trained, precision="float32") as node,
        node.publisher(Query, "sesame/query", 20) as publish,
        Reader(bag) as reader,
    ):
        for connection, _, data in reader.messages():
            if connection.msgtype == QUERY:
                publish(bytes(data))  # as `ros2 bag play` does, without deserialising
        answers = [node.next("answer") for _ in range(9)]
    with Writer(recorded, version=9) as writer:
        connection = writer.add_connection("/sesame/answer", ANSWER, typestore=typestore())
        for time, answer in enumerate(answers):
            writer.write(connection, time, serialize_message(answer))
    status, live = evaluate(recorded, tmp_path / "live", "auto", "--truth", bag)
    offline = evaluate(shapes_data, tmp_path / "offline", trained)[1]
    assert (status, comparable(live)) == (0, comparable(offline))
    assert live["model"] == str(trained)
