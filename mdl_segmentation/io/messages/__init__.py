"""ROS message decoders and builders, shared by the node and the commands."""
