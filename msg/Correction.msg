# Published when the thing asked for is absent.

std_msgs/Header header                  # Stamp and frame of the image that was used
string id                               # The query's
string query                            # The query's text
string reply                            # To speak
string[] suggestions                    # What is there instead, best first. May be empty.
