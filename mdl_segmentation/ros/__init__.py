"""The ROS 2 node, its demo and its helpers. Nothing else in the package imports rclpy."""
