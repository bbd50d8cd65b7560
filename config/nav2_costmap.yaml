# Nav2 costmap layers for mdl_segmentation. Merge this into the robot's Nav2 parameter file, and
# add its own layers, such as a lidar's, to `plugins`. docs/navigation.md explains each value.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [depth_layer, inflation_layer]
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
      # A layer of its own: a lidar in the same layer would clear low obstacles and drop edges.
      depth_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        # Nav2 tests these against z in the map, which is not the height above the ground on a
        # ramp or at a drop edge. The node has already applied its own limits.
        min_obstacle_height: -1000.0
        max_obstacle_height: 1000.0
        observation_sources: obstacles clearing
        obstacles:
          topic: /mdl_segmentation/obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: -1000.0
          max_obstacle_height: 1000.0
          obstacle_max_range: 2.5
        clearing:
          topic: /mdl_segmentation/clearing
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -1000.0
          max_obstacle_height: 1000.0
          # Must equal the node's `clearing_min_range`. Marks in the blind zone are then kept.
          raytrace_min_range: 1.0
          raytrace_max_range: 3.0
