# The tracker's own parameters, at their defaults. `ros2 param describe /sesame_tracker NAME` explains each.
# From sesame.yaml it takes device, target_frame, rectified, max_depth_offset and max_megapixels,
# unless they are set here.
/**:
  ros__parameters:
    tracker: facebook/sam2.1-hiera-tiny
    size: 0
    precision: auto
    threads: 0
    finder: sesame
    autostart: true

    # These may change while the node runs. Times are in seconds.
    transform_wait: 0.03
    max_frame_age: 3.0
    default_timeout: 60.0
