# What the node saw. Act on a mask only when the outcome is FOUND.

# Outcomes
uint8 ERROR = 0                         # See error_code. Zero, so that an empty message is no success.
uint8 FOUND = 1                         # It is there: one instance, or several for a plural.
uint8 AMBIGUOUS = 2                     # Several objects fit equally; all are in instances.
uint8 UNCERTAIN = 3                     # Cannot tell. instances holds the best guess, if any.
uint8 ABSENT = 4                        # It is not in this view.
uint8 REPLY = 5                         # A question, answered in words.

# Error codes
uint16 NONE = 0
uint16 NO_IMAGE = 1                     # No frame has ever arrived.
uint16 STALE_IMAGE = 2                  # The newest frame is too old.
uint16 BAD_IMAGE = 3                    # The frame cannot be decoded, or is too large.
uint16 BAD_QUERY = 4                    # Empty, too long, or nothing that this model can answer.
uint16 NOT_ACTIVE = 5                   # The node is not in its active state.
uint16 BUSY = 6                         # Too many queries are waiting.
uint16 TIMEOUT = 7                      # The deadline passed.
uint16 CANCELLED = 8                    # The goal was cancelled.
uint16 OUT_OF_MEMORY = 9                # For this query only.
uint16 MODEL_ERROR = 10                 # Any other failure, for this query only.

std_msgs/Header header                  # Stamp and frame of the image that was used
string id                               # The query's
string query                            # The query's text
string expression                       # What was looked for: "the red mug"
string model                            # The model that answered

uint8 outcome                           # One of the outcomes above
float32 presence                        # Probability that the thing is there
string reply                            # To speak: "I see no red mug. Did you mean the white mug?"
Instance[] instances                    # Best first
Instance[] alternatives                 # What is there instead; never the thing asked for

uint32 image_width                      # Of the image that was used, in pixels
uint32 image_height                     # Of the image that was used, in pixels
uint16 error_code                       # One of the error codes above
string error_msg                        # The cause, for people
string[] warnings                       # Such as why there is no 3D
builtin_interfaces/Duration latency     # From the query's arrival to this answer
