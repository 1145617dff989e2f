# The right answer to the Query with the same id, in an evaluation bag.

std_msgs/Header header                  # That of the query's image
string id                               # The query's
string dataset                          # Such as fprefcoco+
string kind                             # Of false premise: object, attribute, relation, unrelated, or empty
string photo                            # Names the photo. Queries that share one share this.
bool present                            # Whether the premise is true
sensor_msgs/Image mask                  # mono8, 0 or 255. The intended object's, also when absent.
sensor_msgs/Image ignore                # mono8, pixels to leave out of the score. May be empty.
string[] true_expressions               # True ways to refer to the intended object
