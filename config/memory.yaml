# The memory node's own parameters, at their defaults. It also takes the model's options and the
# thresholds of sesame.yaml. `ros2 param describe /sesame_memory NAME` explains each.
/**:
  ros__parameters:
    fixed_frame: map
    max_keyframes: 1000
    step_metres: 0.3
    step_degrees: 20.0
    autostart: true
    memory_file: ""
