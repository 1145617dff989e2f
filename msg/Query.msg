# One request to look for something. Every query gets exactly one Answer.

string id                               # Copied to the answer. Empty: the node makes one.
string text                             # "bring me the red mug", "the mug", or a question
bool raw                                # Send the text to the model unchanged.
bool bare                               # The text is a referring expression: strip no command from it.
builtin_interfaces/Time not_before      # Use a frame taken at or after this. Zero: any fresh frame.
builtin_interfaces/Duration timeout     # Real time, from arrival. Zero: the node's default_timeout.

sensor_msgs/Image image                 # The frame to use. Empty: use the camera.
sensor_msgs/Image depth                 # Aligned to image, for 3D. Read only with image.
sensor_msgs/CameraInfo camera_info      # Of image, for 3D. Read only with image.
