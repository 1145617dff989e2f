# The tracker's parameters, at their defaults. `ros2 param describe /sesame_tracker NAME` explains each.
/**:
  ros__parameters:
    tracker: facebook/sam2.1-hiera-tiny
    size: 0
    device: auto
    precision: auto
    threads: 0
    finder: sesame
    autostart: true

    # These may change while the node runs. Times are in seconds.
    target_frame: ""
    transform_wait: 0.03
    max_depth_offset: 0.1
    rectified: false
    max_frame_age: 3.0
    default_timeout: 60.0
    max_megapixels: 64.0
