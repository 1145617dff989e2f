# The memory node's own parameters, at their defaults. `ros2 param describe /sesame_memory NAME` explains each.
# From sesame.yaml it takes the model, its options, the thresholds and the limits, unless they are set here.
/**:
  ros__parameters:
    fixed_frame: map
    max_keyframes: 1000
    step_metres: 0.3
    step_degrees: 20.0
    autostart: true
    memory_file: ""
    reach: 0.7
    costmap_topic: global_costmap/costmap
