"""Messages, files and bags to and from arrays. Imports no ROS."""
