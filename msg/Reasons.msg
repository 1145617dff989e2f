# Why an answer is what it is.

string id           # the Answer's
Reason[] reasons    # in the order checked
