from mdl_segmentation.ros.message_factory import has_message_type


def test_a_message_package_of_ros_1_counts_as_absent(tmp_path, monkeypatch):
    (tmp_path / "ros1_msgs").mkdir()
    (tmp_path / "ros1_msgs/msg.py").write_text("class Pose:\n    _md5sum = ''\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert has_message_type("sensor_msgs/msg/Image")
    for name in ("ros1_msgs/msg/Pose", "ros1_msgs/msg/Missing", "missing_msgs/msg/Pose"):
        assert not has_message_type(name)
