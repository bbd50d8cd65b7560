# The presets of `camera:=`. Each is the depth topic of a driver with its default names, and any
# settings that it needs. The CameraInfo is in the topic's namespace.
realsense:
  topic: /camera/camera/depth/image_rect_raw
zed:
  topic: /zed/zed_node/depth/depth_registered
  settings: {lens: rectified}
oak:
  topic: /oak/stereo/image_raw
orbbec:
  topic: /camera/depth/image_raw
azure_kinect:
  topic: /depth/image_raw
  settings: {lens: raw}
gazebo:
  topic: /rgbd_camera/depth_image
  simulated: true
