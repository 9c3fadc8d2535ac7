"""What passes between the launcher and an attendant: wishes one way and news the other, a JSON line each.

A wish is the whole state that the launcher wants, with a serial number. So it can be sent again after a break,
and one that a broken session delivers late is ignored.
"""

RUNNING, PAUSED, KILLED, FINISHED = "running", "paused", "killed", "finished"
LAUNCHER_GONE = "gone"  # a line in place of a wish
BEAT_SECONDS = 5.0
