# The node's parameters, at their defaults. `ros2 param describe /sesame NAME` explains each.
/**:
  ros__parameters:
    model: auto
    device: auto
    precision: auto
    quantize: none
    backend: auto
    sam_backend: torch
    tower: ""
    whole_frame: false
    compile: false
    threads: 0
    objects: ""
    autostart: true

    # These may change while the node runs. Times are in seconds.
    absent_below: 0.3
    found_above: 0.7
    suggest_above: 0.5
    default_timeout: 60.0
    frame_wait: 2.0
    max_frame_age: 3.0
    max_stamp_lag: 8.0
    target_frame: ""
    transform_wait: 1.0
    max_depth_offset: 0.1
    rest_after: 3.0  # with no query, before it leaves a camera that streams; 0: never
    look_ahead: false
    look_ahead_max_age: -1.0  # two encodes and a second
    rectified: false
    max_conversations: 32
    conversation_lifetime: 120.0
    max_waiting: 16
    max_characters: 2000
    max_megapixels: 64.0

    # For ~/pick. These too may change while the node runs. Sizes are in metres.
    collision_objects: true
    gripper_opening: 0.085
    gripper_finger_width: 0.02
    gripper_finger_thickness: 0.01
    gripper_finger_length: 0.06
    gripper_palm_length: 0.11
    gripper_palm_width: 0.04
    gripper_approach: 0.15
